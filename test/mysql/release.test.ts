import { migrate } from '../../dist/database/mysql/migrate';
import { addToStock, findStock, readLines } from '../../dist/database/mysql/stock';
import { writeHistory } from '../../dist/database/mysql/write-history';
import { onEachServer } from './servers';

onEachServer((shop) => {
  test('a joined UPDATE changes a row once, SET runs from left to right, and matched rows are counted', async () => {
    await shop.sql(`CREATE TABLE stock (id INT PRIMARY KEY, n INT, was INT); INSERT INTO stock VALUES (1, 0, 0);
      CREATE TABLE line (id INT, n INT); INSERT INTO line VALUES (1, 2), (1, 2)`);
    await shop.db.run('UPDATE stock JOIN line USING (id) SET stock.n = stock.n + line.n');
    await shop.db.run('UPDATE stock SET n = n + 1, was = n');
    expect(await shop.db.rows('SELECT n, was FROM stock')).toEqual([{ n: 3, was: 3 }]);
    expect(await shop.db.run('UPDATE stock SET n = n')).toBe(1);
  });

  test.each([
    ['BIGINT', 'INT', ['12', '13'], ['12', '13']],
    ['BIGINT', 'VARCHAR(30)', ['12', '13'], ['12', '12abc']],
    ['VARCHAR(30)', 'BIGINT', ['12', '12abc'], ['12', '0']],
    ['VARCHAR(30)', 'BIGINT', ['202612250000000001', 'x'], ['202612250000000001', '202612250000000002']],
    [
      'VARCHAR(30) COLLATE utf8mb4_unicode_ci',
      'VARCHAR(30) COLLATE utf8mb4_general_ci',
      ['Sn1', 'x'],
      ['SN1', 'y'],
    ],
    ['VARCHAR(30) COLLATE utf8mb4_bin', 'VARCHAR(30) CHARACTER SET latin1', ['é', '单'], ['é', '?']],
  ])('orders by %s find only their own lines by %s', async (orderType, lineType, ids, ofLines) => {
    await shop.sql(`CREATE TABLE orders (id ${orderType} PRIMARY KEY, gone INT DEFAULT 1);
      CREATE TABLE line (id ${lineType}, sku INT, n DECIMAL(30, 2), gone INT)`);
    await shop.sql('INSERT INTO orders (id) VALUES (?), (?)', ids);
    await shop.sql('INSERT INTO line VALUES (?, 1, 10000000000000000000.25, 0), (?, 2, 1, 0), (?, 3, 1, 1)', [
      ...ofLines,
      ofLines[0],
    ]);
    const [orders, line] = [await shop.table('orders'), await shop.table('line')];
    const join = [{ line: line.column('id'), order: orders.column('id') }];
    const source = {
      orders,
      from: line.sql,
      join,
      where: '(gone = 0)',
      quantity: 'n',
      key: [line.column('sku')],
    };
    const asked = ids[1] === ofLines[1] ? [ids[0]] : ids;
    expect(await readLines(shop.db, source, asked)).toEqual([[ids[0], '10000000000000000000.25', '1']]);
  });

  test('keys find their stock rows by its own collation, and the counters move exactly', async () => {
    await shop.sql(`CREATE TABLE goods (id BINARY(16) PRIMARY KEY, sku VARCHAR(9) CHARACTER SET utf8mb3, depot INT, tracked INT,
        free DECIMAL(22, 2), reserved INT UNSIGNED, was INT, UNIQUE (sku, depot));
      INSERT INTO goods VALUES (UNHEX(MD5(1)), 'a', 1, 1, 1e19, 5, 0), (UNHEX(MD5(2)), 'a', NULL, 1, 0, 1, 0),
        (UNHEX(MD5(3)), '?', 1, 1, 0, 0, 0), (UNHEX(MD5(4)), 'off', 1, 0, 0, 0, 0)`);
    const table = await shop.table('goods', ['id'], 'stock');
    const match = [
      { column: table.column('sku'), nullMatches: false },
      { column: table.column('depot'), nullMatches: true },
    ];
    const stock = { ...table, match, where: '(tracked)' };
    const keys = [
      ['a', '1'],
      ['A ', '1'],
      ['a', null],
      ['😀', '1'],
      ['off', '1'],
      ['a', '1x'],
      [null, '1'],
    ];
    const found = (await findStock(shop.db, stock, keys)).sort();
    const [first, second] = ['c4ca4238-a0b9-2382-0dcc-509a6f75849b', 'c81e728d-9d4c-2f63-6f06-7f89cc14862c'];
    expect(found).toEqual([
      [0, first],
      [1, first],
      [2, second],
    ]);

    const change = { subtract: table.column('reserved'), add: table.column('free'), set: 'was = reserved' };
    expect(
      await addToStock(
        shop.db,
        stock,
        change,
        new Map([
          [first, '3'],
          [second, '2.00'],
        ]),
      ),
    ).toBe(2);
    expect(
      await shop.sql("SELECT free, reserved, was FROM goods WHERE sku = 'a' ORDER BY depot DESC"),
    ).toEqual([
      { free: '10000000000000000003.00', reserved: 2, was: 5 },
      { free: '2.00', reserved: 0, was: 1 },
    ]);
  });

  test('batches that write history at once each queue their own events', async () => {
    await migrate(shop.url);
    const webhooks = [{ name: 'all' }, { name: 'odd', events: ['e1'] }];
    const data = JSON.stringify('x'.repeat(2000));
    const write = (rule: string, step: number) =>
      shop.db.transaction(async (tx) => {
        await tx.run(`SET auto_increment_increment = ${step}`);
        const rows = Array.from({ length: 900 }, (_, n) => ({
          id: String(n),
          dueAtMs: 1e12 + n,
          event: n % 3 ? `e${n % 3}` : undefined,
          data,
        }));
        return writeHistory(tx, { rule, source: 'sweep', webhooks }, rows);
      });
    await Promise.all([write('a', 1), write('b', 3), write('c', 1)]);

    const history = await shop.sql(
      'SELECT id, rule, event, fired_at, due_at FROM order_timeout_history ORDER BY id',
    );
    expect(history).toHaveLength(2700);
    expect(history[0].due_at).toMatch(/^2001-09-09 01:46:40/);
    const outbox = await shop.sql('SELECT * FROM order_timeout_outbox');
    expect(outbox).toHaveLength(6);
    for (const { event, history_ids, created_at } of outbox) {
      const own = history.filter((row) => row.event === event && row.fired_at === created_at);
      expect(JSON.parse(history_ids)).toEqual(own.map(({ id }) => Number(id)));
    }
    expect(
      await shop.sql(`SELECT webhook, event, count(*) AS n FROM order_timeout_deliveries
                      JOIN order_timeout_history ON id = history_id GROUP BY 1, 2 ORDER BY 1, 2`),
    ).toEqual([
      { webhook: 'all', event: 'e1', n: 900n },
      { webhook: 'all', event: 'e2', n: 900n },
      { webhook: 'odd', event: 'e1', n: 900n },
    ]);
  });
});
