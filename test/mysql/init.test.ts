import { listAdvice } from '../../dist/admin/init/draft';
import { guessRule } from '../../dist/admin/init/guess-rule';
import { writeYaml } from '../../dist/admin/init/write-yaml';
import { parseSettings } from '../../dist/config/load-settings';
import { fireDue } from '../../dist/testing';
import { parse } from 'yaml';
import { onEachServer } from './servers';

/** Numbered states in comments, no foreign keys, local times, and the timeout in a table. */
const COMMENTED = `
  CREATE TABLE oms_order (
    id BIGINT PRIMARY KEY, order_sn VARCHAR(64), status INT(1) COMMENT '订单状态：0->待付款；1->待发货；4->已关闭',
    create_time DATETIME, payment_time DATETIME, deleted BIT(1) NOT NULL DEFAULT b'0');
  CREATE TABLE oms_order_item (id BIGINT PRIMARY KEY, order_id BIGINT, product_sku_id BIGINT, product_quantity INT);
  CREATE TABLE pms_sku_stock (id BIGINT PRIMARY KEY, stock INT DEFAULT 0, lock_stock INT DEFAULT 0 COMMENT '锁定库存');
  CREATE TABLE oms_order_setting (id BIGINT PRIMARY KEY, normal_order_overtime INT COMMENT '正常订单超时时间(分)');
  INSERT INTO oms_order_setting VALUES (1, 120);
  SET @now = UTC_TIMESTAMP() + INTERVAL 8 HOUR;
  INSERT INTO oms_order VALUES (1, 'a', 0, @now, NULL, 0), (2, 'b', 1, @now, @now, 0), (3, 'c', 0, @now, NULL, 1);
  INSERT INTO oms_order_item VALUES (1, 1, 7, 2), (2, 2, 7, 1);
  INSERT INTO pms_sku_stock VALUES (7, 10, 2)`;

/** Binary keys, an enum, names that are reserved words, and a payment that holds the id as text. */
const GENERATED = `
  CREATE TABLE \`order\` (
    id BINARY(16) PRIMARY KEY, number BIGINT UNIQUE, status ENUM('unpaid', 'paid', 'cancelled'),
    created_at TIMESTAMP NULL, updated_at TIMESTAMP NULL, version INT NOT NULL DEFAULT 0);
  CREATE TABLE product (id BINARY(16) PRIMARY KEY, stock INT UNSIGNED);
  CREATE TABLE order_item (
    id INT PRIMARY KEY, order_id BINARY(16), product_id BINARY(16), quantity INT,
    FOREIGN KEY (order_id) REFERENCES \`order\` (id));
  CREATE TABLE payment (id INT PRIMARY KEY, order_number VARCHAR(30) COLLATE utf8mb4_unicode_ci, KEY (order_number));
  CREATE TABLE config (\`key\` VARCHAR(50) PRIMARY KEY, value JSON);
  INSERT INTO config VALUES ('order_timeout_minutes', '"120"');
  INSERT INTO \`order\` VALUES (UNHEX(MD5(1)), 1872000000000000001, 'unpaid', now(), NULL, 0),
                               (UNHEX(MD5(2)), 1872000000000000002, 'unpaid', now(), NULL, 0);
  INSERT INTO payment VALUES (1, '1872000000000000002');
  INSERT INTO product VALUES (UNHEX(MD5(7)), 10);
  INSERT INTO order_item VALUES (1, UNHEX(MD5(1)), UNHEX(MD5(7)), 2), (2, UNHEX(MD5(2)), UNHEX(MD5(7)), 1)`;

onEachServer((shop) => {
  async function guess(schema: string) {
    await shop.sql(schema);
    const entries = await guessRule(shop.db);
    const advice = listAdvice(entries);
    const file = writeYaml(entries);
    return {
      file,
      rule: parse(file).rules['close-unpaid'],
      blanks: advice.flatMap(({ blank, path }) => (blank ? path : [])),
      advice: Object.fromEntries(advice.map(({ path, text }) => [path, text])),
    };
  }
  const firedIn = async (ahead: string, rule: object) => {
    const { fired, failed } = await fireDue({ databaseUrl: shop.url, settings: { rules: { rule } }, ahead });
    expect(failed).toEqual([]);
    return fired.map(({ id }) => id);
  };

  test('a shop that explains itself in comments lacks only its zone', async () => {
    await shop.db.migrate();
    const { rule, blanks, advice, file } = await guess(COMMENTED);
    expect(blanks).toEqual(['due.zone']);
    expect(advice['due.zone']).toContain('ahead of UTC');
    expect(() => parseSettings(file)).toThrow('.zone: ');

    rule.due.zone = 'Asia/Shanghai';
    expect(await firedIn('100m', rule)).toEqual([]);
    expect(await firedIn('121m', rule)).toEqual(['1']);
    expect([...(await shop.sql('SELECT stock, lock_stock FROM pms_sku_stock'))]).toEqual([
      { stock: 10, lock_stock: 0 },
    ]);
  });

  test("an ORM's tables get a rule that runs as it is", async () => {
    const { rule, blanks } = await guess(GENERATED);
    expect(blanks).toEqual([]);
    expect(await firedIn('100m', rule)).toEqual([]);
    expect(await firedIn('121m', rule)).toEqual(['c4ca4238-a0b9-2382-0dcc-509a6f75849b']);
    expect([...(await shop.sql('SELECT stock FROM product'))]).toEqual([{ stock: 12 }]);
  });

  test('a zero date is no time, a check lists the states, and MyISAM and a time that moves are marked', async () => {
    const { rule, advice } = await guess(`SET sql_mode = '';
      CREATE TABLE orders (
        id INT PRIMARY KEY, status VARCHAR(9) CHECK (status IN ('unpaid', 'paid', 'expired')), expires_at DATETIME NOT NULL,
        created_at TIMESTAMP NOT NULL DEFAULT CURRENT_TIMESTAMP ON UPDATE CURRENT_TIMESTAMP, update_time INT)
        ENGINE = MyISAM;
      INSERT INTO orders VALUES (1, 'unpaid', 0, now(), unix_timestamp())`);
    expect(advice.table).toContain('ENGINE = InnoDB');
    expect(rule.due.column).toBe('created_at');
    expect(advice['due.column']).toContain('ON UPDATE CURRENT_TIMESTAMP');
    expect(rule.set).toBe("status = 'expired',\nupdate_time = unix_timestamp()");
  });

  test('a zone is taken from the rows, or from Prisma, but not from a type that others use too', async () => {
    const old = `CREATE TABLE orders (id INT PRIMARY KEY, status ENUM('unpaid', 'expired'), createdAt DATETIME(3) DEFAULT CURRENT_TIMESTAMP(3));
      INSERT INTO orders VALUES (1, 'unpaid', '2020-01-01')`;
    expect((await guess(old)).blanks).toEqual(['due.zone']);
    expect((await guess('CREATE TABLE _prisma_migrations (id INT)')).rule.due.zone).toBe('UTC');
    const recent = await guess(
      'DROP TABLE _prisma_migrations; UPDATE orders SET createdAt = UTC_TIMESTAMP()',
    );
    expect(recent.rule.due.zone).toBe('UTC');
  });
});
