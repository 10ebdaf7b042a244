import { listTables, listTriggers } from '../../dist/database/mysql/catalog';
import { refuseTable } from '../../dist/database/mysql/check-server';
import { onEachServer } from './servers';

onEachServer((shop) => {
  test('tables are described with their columns, keys and triggers', async () => {
    await shop.sql(`
      CREATE TABLE \`Or\`\`der\` (
        id BIGINT UNSIGNED AUTO_INCREMENT, tenant INT NOT NULL, sn VARCHAR(20) CHARACTER SET latin1,
        status ENUM('new', 'it''s, paid') NOT NULL DEFAULT 'new' COMMENT '状态', total DECIMAL(10, 2) DEFAULT 0,
        made DATETIME(3), seen TIMESTAMP NULL, token BINARY(16), note TEXT,
        PRIMARY KEY (id), UNIQUE KEY by_sn (tenant, sn), FULLTEXT (note)) COMMENT '订单';
      CREATE TABLE line (tenant INT, sn VARCHAR(20) CHARACTER SET latin1,
        CONSTRAINT of_order FOREIGN KEY (tenant, sn) REFERENCES \`Or\`\`der\` (tenant, sn));
      CREATE TABLE monthly (id INT, made DATE) PARTITION BY RANGE (YEAR(made)) (PARTITION p VALUES LESS THAN MAXVALUE);
      CREATE VIEW seen AS SELECT sn FROM line;
      CREATE TRIGGER stamp BEFORE UPDATE ON line FOR EACH ROW SET NEW.tenant = 1`);
    expect((await listTables(shop.db)).map(({ name }) => name).sort()).toEqual(['Or`der', 'line', 'monthly']);
    const orders = await shop.table('Or`der');
    expect(orders).toMatchObject({
      engine: 'InnoDB',
      comment: '订单',
      derived: false,
      partitioned: false,
      columns: [
        { name: 'id', type: 'bigint', unsigned: true, serial: true, scale: 0, nullable: false },
        { name: 'tenant', type: 'integer', unsigned: false, serial: false, default: null },
        { name: 'sn', type: 'character varying', charset: 'latin1', nullable: true, default: null },
        { name: 'status', type: 'enum', enumLabels: ['new', "it's, paid"], default: 'new', comment: '状态' },
        { name: 'total', type: 'numeric', scale: 2, default: '0.00' },
        { name: 'made', type: 'timestamp without time zone' },
        { name: 'seen', type: 'timestamp with time zone' },
        { name: 'token', type: 'uuid', charset: null },
        { name: 'note', type: 'text' },
      ],
      indexes: [
        { name: 'PRIMARY', columns: ['id'], primary: true, unique: true },
        { name: 'by_sn', columns: ['tenant', 'sn'], primary: false, unique: true },
      ],
    });
    expect(await shop.table('line', ['sn'])).toMatchObject({
      indexes: [{ unique: false }],
      foreignKeys: [{ columns: ['tenant', 'sn'], target: { oid: orders.oid, columns: ['tenant', 'sn'] } }],
    });
    expect((await shop.table('monthly')).partitionKey).toEqual([{ name: 'made', byRange: true }]);
    expect(await shop.table('seen', ['sn'])).toMatchObject({ derived: true, engine: null, comment: null });
    expect(await listTriggers(shop.db)).toEqual([{ name: 'stamp', table: 'line', event: 'UPDATE' }]);

    const query = 'SELECT id, sn, total, coalesce(made, made) AS 期限, seen, token, tenant FROM `Or``der`';
    expect(await shop.db.describeQuery(query)).toMatchObject([
      { name: 'id', type: 'bigint', unsigned: true },
      { name: 'sn', type: 'character varying', charset: 'latin1', collation: 'latin1_swedish_ci' },
      { name: 'total', type: 'numeric', scale: 2 },
      { name: '期限', type: 'timestamp without time zone' },
      { name: 'seen', type: 'timestamp with time zone' },
      { name: 'token', type: 'uuid' },
      { name: 'tenant', type: 'integer' },
    ]);
  });

  test('MyISAM does not roll back, and is refused', async () => {
    await shop.sql(
      'CREATE TABLE old (id INT PRIMARY KEY) ENGINE = MyISAM; CREATE TABLE sound (id INT PRIMARY KEY)',
    );
    await shop.sql('BEGIN; INSERT INTO old VALUES (1); ROLLBACK');
    expect(await shop.sql('SELECT id FROM old')).toEqual([{ id: 1 }]);
    expect(refuseTable(await shop.table('old'))).toEqual({
      message: expect.stringContaining('old is a MyISAM table'),
      fix: expect.stringContaining('ENGINE = InnoDB'),
    });
    expect(refuseTable(await shop.table('sound'))).toBeUndefined();
  });
});
