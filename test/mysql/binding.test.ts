import { execFileSync } from 'node:child_process';
import { stringify } from 'yaml';
import { parseSettings } from '../../dist/config/load-settings';
import { awaitingFiring } from '../../dist/database/rule/conditions';
import { inRuleTransaction } from '../../dist/database/rule/rule-transaction';
import { loadRules } from '../../dist/presets/load-rules';
import { bindRule } from '../../dist/rules/bind-rule';
import { inCheckout } from '../../scripts/checkout';
import { onEachServer } from './servers';

const RULE = { table: 'orders', due: { column: 'at', zone: 'UTC' }, when: 'status = 0', set: 'status = 4' };
const RELEASE = {
  from: 'items',
  order: 'order_id',
  quantity: 'qty',
  to: 'goods',
  match: { sku: 'sku' },
  add: 'units',
};
const TABLES = `
  CREATE TABLE orders (id BIGINT PRIMARY KEY, sn CHAR(9) UNIQUE, status INT, at DATETIME, paid INT, doc JSON);
  CREATE TABLE items (order_id BIGINT, sku VARCHAR(9), qty INT);
  CREATE TABLE goods (sku VARCHAR(9) PRIMARY KEY, units INT, tracked INT);`;

const settingsOf = (rule: object) => parseSettings(stringify({ rules: { close: { ...RULE, ...rule } } }));

test('a start on Postgres loads nothing of MySQL', () => {
  const loadedFor = (url: string) => {
    const script = `
      for (const entry of ['index', 'testing', 'cli/serve', 'cli/init', 'cli/doctor']) require('./dist/' + entry);
      require('./dist/database/open').openDatabase('${url}').close();
      console.log(JSON.stringify(Object.keys(require.cache).map((path) => path.replace(process.cwd(), ''))));`;
    const files = JSON.parse(
      execFileSync(process.execPath, ['-e', script], { cwd: inCheckout() }).toString(),
    );
    return files.filter((path) => /mysql|mariadb/i.test(path));
  };
  expect(loadedFor('postgresql://localhost/shop')).toEqual([]);
  expect(loadedFor('mysql://localhost/shop')).not.toEqual([]);
});

onEachServer((shop) => {
  const bind = (rule: object) => bindRule(shop.db, settingsOf(rule).rules[0]);
  const select = (rule, columns: string, where: string) =>
    inRuleTransaction(shop.db, rule, (tx) =>
      tx.rows(`SELECT ${columns} FROM ${rule.table.sql} WHERE ${where} ORDER BY 1`),
    );
  const idsWhere = async (rule, where: string) =>
    (await select(rule, `${rule.id.textSql} AS id`, where)).map(({ id }) => id);

  test('each kind of deadline is due when it should be, unless it is set aside or has fired', async () => {
    await shop.db.migrate();
    await shop.sql(`SET time_zone = '+00:00', sql_mode = '';
      CREATE TABLE orders (id INT PRIMARY KEY, status INT DEFAULT 0, at DATETIME, local DATETIME, ts TIMESTAMP NULL,
                           day DATE, s INT UNSIGNED, ms BIGINT, minutes INT DEFAULT 30, until DATETIME);
      CREATE TABLE setting (minutes VARCHAR(9)); INSERT INTO setting VALUES ('30');
      INSERT INTO orders (id, at) VALUES (1, now() - INTERVAL 40 MINUTE), (2, now() - INTERVAL 20 MINUTE), (3, NULL);
      UPDATE orders SET local = at + INTERVAL 8 HOUR, ts = at, until = at, s = unix_timestamp(at),
                        ms = unix_timestamp(at) * 1000, day = date(at) + INTERVAL IF(id = 1, -2, 2) DAY;
      INSERT INTO orders (id, at, local, ts, day, until) VALUES (4, 0, 0, 0, 0, 0)`);
    const [{ s }] = await shop.sql('SELECT s FROM orders WHERE id = 1');
    const at = { column: 'at', zone: 'UTC' };
    const dues = [
      { ...at, after: '30m' },
      { column: 'local', zone: 'Asia/Shanghai', after: '30m' },
      { column: 'local', zone: '+08:00', after: '30m' },
      { column: 'ts', after: '30m' },
      { column: 'ts', zone: 'Europe/Berlin', after: '30m' },
      { column: 's', unit: 's', after: '30m' },
      { column: 'ms', unit: 'ms', after: '30m' },
      { ...at, after: { sql: 'minutes', unit: 'm' } },
      { ...at, after: { sql: 'SELECT minutes + 0 FROM setting', unit: 'm' } },
      // Our table of holds has a column of this name too.
      { sql: 'until + INTERVAL minutes MINUTE', zone: 'UTC' },
      { sql: 'coalesce(ts, ts)', zone: 'UTC', after: '30m' },
      { column: 'day', zone: 'UTC' },
    ];
    for (const due of dues) {
      const rule = await bind({ due, set: undefined, event: 'order.due' });
      const awaiting = () => idsWhere(rule, awaitingFiring(rule, 0)).then((ids) => ({ due, ids }));
      const closing = await bind({ due });
      const toClose = async () => ({ due, ids: await idsWhere(closing, awaitingFiring(closing, 0)) });
      expect(await toClose()).toEqual({ due, ids: ['1'] });
      if (due.column === 'day') continue;

      const { dueMs, value } = rule.deadline;
      const [row] = await select(rule, `${dueMs} + 0e0 AS ms, CAST(${value} AS CHAR) AS value`, 'id = 1');
      expect({ due, ms: row.ms }).toEqual({ due, ms: (Number(s) + 1800) * 1000 });
      await shop.sql(
        `INSERT INTO order_timeout_markers (rule, row_id, due_value) VALUES ('close', '1', ${row.value} - 1)`,
      );
      expect(await awaiting()).toEqual({ due, ids: ['1'] });
      await shop.sql(
        `INSERT INTO order_timeout_markers (rule, row_id, due_value) VALUES ('close', '1', ${row.value})`,
      );
      expect(await awaiting()).toEqual({ due, ids: [] });
      const hold = { rule: 'close', rowId: '1', dueValue: row.value, state: 'skipped', reason: 'skipped' };
      await shop.db.transaction(({ models }) => models.hold.create({ data: hold }));
      expect(await toClose()).toEqual({ due, ids: [] });
      await shop.sql('DELETE FROM order_timeout_markers; DELETE FROM order_timeout_holds');
    }
  });

  test('each kind of key finds its row', async () => {
    const uuid = '0189abcd-0000-4000-8000-00000000000a';
    const keys = [
      ['id BIGINT UNSIGNED', '18446744073709551615', '18446744073709551615'],
      ['id BINARY(16)', `UNHEX('${uuid.replaceAll('-', '')}')`, uuid],
      ['id CHAR(36)', `'${uuid}'`, uuid],
      ['id VARBINARY(9)', "'a'", 'a'],
      ["`key` ENUM('eu', 'us'), id INT", "'us', 7", '["us","7"]'],
      [
        'id INT AUTO_INCREMENT, day DATE',
        "7, '2020-01-01'",
        '7',
        'PARTITION BY HASH (year(day)) PARTITIONS 2',
      ],
    ];
    for (const [columns, values, id, partitions = ''] of keys) {
      const names = columns.match(/`key`|\bid\b|\bday\b/g);
      await shop.sql(`DROP TABLE IF EXISTS \`order\`;
        CREATE TABLE \`order\` (${columns}, status INT, at DATETIME, PRIMARY KEY (${names})) ${partitions};
        INSERT INTO \`order\` VALUES (${values}, 0, NULL)`);
      const rule = await bind({ table: '`order`', id: names.filter((name) => name !== 'day') });
      const found = await shop.db.rows(
        `SELECT ${rule.id.textSql} AS id FROM ${rule.id.from} WHERE ${rule.id.among('$1')}`,
        rule.id.list([id, 'no such id']),
      );
      expect(found).toEqual([{ id }]);
    }
  });

  test("the lock's filter keeps every row that `when` holds for", async () => {
    await shop.sql(`${TABLES} ALTER TABLE orders ADD end INT;
      INSERT INTO orders (id, sn, status, paid, end) VALUES (1, 'it''s', 0, 0, 0), (2, 'b', 9, 1, 1)`);
    for (const [when, plainWhen, ids] of [
      ['`status` = 0 AND paid + 1 = 1', '`status` = 0', ['1']],
      ['status = 0 AND paid = 0 || paid = 1', 'true', ['1', '2']],
      ['status = 0 AND paid = 0 XOR paid = 1', 'true', ['1', '2']],
      ['status = 0 AND end = 0 OR paid = 1', 'true', ['1', '2']],
      [String.raw`sn = 'it\'s' AND sn <> "b"`, "sn = 'it''s'", ['1']],
    ]) {
      const rule = await bind({ when });
      expect([rule.plainWhen, await idsWhere(rule, rule.when)]).toEqual([plainWhen, ids]);
    }
  });

  test('a release binds through a view, a query, an order number and a condition that names its table', async () => {
    await shop.sql(`${TABLES} CREATE VIEW item_view AS SELECT * FROM items;
      CREATE TABLE by_sn (order_sn CHAR(9), sku VARCHAR(9), qty INT, FOREIGN KEY (order_sn) REFERENCES orders (sn))`);
    const { releases } = await bind({
      release: [
        { ...RELEASE, from: 'item_view', stockWhere: "`goods`.tracked = 1 AND goods.sku <> 'goods.x'" },
        { ...RELEASE, from: { sql: 'SELECT order_id, sku, qty * 2 AS qty FROM items' } },
        { ...RELEASE, from: 'by_sn', order: 'order_sn' },
      ],
    });
    expect(releases.map(({ join }) => join[0].order.name)).toEqual(['id', 'id', 'sn']);
    expect(releases[0].stockWhere).toBe("(stock.tracked = 1 AND stock.sku <> 'goods.x')");
  });

  test('a follow-up runs before the release only where no trigger could touch the stock', async () => {
    await shop.sql(TABLES);
    const rule = { release: [RELEASE], then: ['UPDATE items SET qty = 0 WHERE order_id IN ($ids)'] };
    expect((await bind(rule)).followUpsBeforeRelease).toBe(1);
    await shop.sql('CREATE TRIGGER t AFTER UPDATE ON items FOR EACH ROW UPDATE goods SET units = 0');
    expect((await bind(rule)).followUpsBeforeRelease).toBe(0);
  });

  test('a follow-up finds only the rows of these ids, however its table holds them', async () => {
    const [id, neighbour] = ['1872000000000000001', '1872000000000000002'];
    await shop.sql(`${TABLES}
      CREATE TABLE points (id INT PRIMARY KEY, order_id VARCHAR(32), returned INT DEFAULT 0);
      INSERT INTO points (id, order_id) VALUES (1, '${id}'), (2, '${neighbour}'), (3, '${id}x');
      INSERT INTO items VALUES (${id}, 'a', 1), (${neighbour}, 'a', 1)`);
    const rule = await bind({
      then: [
        'UPDATE points SET returned = 1 WHERE order_id IN ($ids)',
        'UPDATE points AS p JOIN items i ON true SET p.returned = 2 WHERE p.`order_id` IN ($ids) AND i.order_id IN ($ids)',
        'DELETE FROM items WHERE order_id IN ($ids) AND EXISTS (SELECT 1 FROM points)',
      ],
    });
    for (const followUp of rule.followUps) {
      const run = (tx) => tx.backend.firing.runFollowUp(tx, followUp, rule, [id]);
      expect(await shop.db.transaction(run)).toBe(1);
    }
    expect([...(await shop.sql('SELECT id FROM points WHERE returned'))]).toEqual([{ id: 1 }]);
  });

  test('what would go wrong is refused, with the way out', async () => {
    await shop.sql(`${TABLES} CREATE TABLE old (sku VARCHAR(9) PRIMARY KEY, units INT) ENGINE = MyISAM`);
    for (const [rule, message] of [
      [{ release: [{ ...RELEASE, to: 'old' }] }, /release\[0\].to: old is a MyISAM table[^]*ENGINE = InnoDB/],
      [{ when: '"status" = 0' }, /when: MySQL reads "status" as text[^]*`status`/],
      [{ when: 'status = 0 # unpaid' }, /when: it has a # comment/],
      [{ due: { column: 'at' } }, /has no time zone/],
      [{ due: { column: 'at', zone: 'CST' } }, /not the name of one time zone/],
      [{ due: { column: 'sn' } }, /orders.sn is char\(9\)/],
      [{ due: { sql: 'nothing', zone: 'UTC' } }, /MySQL refuses it: Unknown column 'nothing'/],
      [{ id: 'status' }, /has no unique index/],
    ]) {
      await expect(bind(rule)).rejects.toThrow(message);
    }
    await expect(loadRules(shop.db, parseSettings(''))).rejects.toThrow('bundled shop runs on Postgres only');
  });
});
