// How InnoDB's locks behave, and that the statements built on them keep a checkout first.
import { enterGate, waitForFirings } from '../../dist/database/mysql/gate';
import { lockAhead, rowsOf } from '../../dist/database/mysql/lock-ahead';
import { lockFree, startOver, waitForRow, withoutWaiting } from '../../dist/database/mysql/lock-rows';
import { migrate } from '../../dist/database/mysql/migrate';
import { errorCode, numbers, onEachServer } from './servers';

const [TIMEOUT, DEADLOCK] = [1205, 1213];

test.each([
  [
    "UPDATE c SET a = (SELECT 1 FROM x WHERE y), b = 'where' WHERE id IN (1) LIMIT 5",
    'FROM c WHERE id IN (1)',
  ],
  [
    'update ignore m join o using (id) set m.`set` = 1 where o.id = 2 -- set',
    'FROM m join o using (id) where o.id = 2 -- set',
  ],
  ['UPDATE counters SET n = n + 1', 'FROM counters'],
  ['DELETE FROM c WHERE id = 1 ORDER BY id', 'FROM c WHERE id = 1'],
  ['DELETE c FROM c JOIN o USING (id) WHERE o.id = 1', 'FROM c JOIN o USING (id) WHERE o.id = 1'],
  ['DELETE FROM c USING c, o WHERE c.id = o.id', 'FROM c, o WHERE c.id = o.id'],
  ['INSERT INTO log SELECT id FROM o ON DUPLICATE KEY UPDATE id = 1', undefined],
])('the rows of %s', (statement, rows) => {
  expect(rowsOf(statement)?.replace(/\s+/g, ' ').trim()).toBe(rows);
});

onEachServer((shop) => {
  beforeEach(() =>
    shop.sql(`
      CREATE TABLE orders (id INT PRIMARY KEY, status INT, buyer INT, total INT DEFAULT 0, KEY by_buyer (buyer, status));
      CREATE TABLE stock (id INT PRIMARY KEY, n INT);
      CREATE TABLE line (order_id INT, stock_id INT, FOREIGN KEY (stock_id) REFERENCES stock (id));
      CREATE TABLE payments (order_id INT, FOREIGN KEY (order_id) REFERENCES orders (id));
      INSERT INTO orders (id, status, buyer) SELECT n, 0, n FROM ${numbers(100)};
      INSERT INTO stock VALUES (1, 0), (2, 0)`),
  );
  const isFree = async (table: string, id: number) =>
    (await shop.sql(`SELECT id FROM ${table} WHERE id = ${id} FOR UPDATE SKIP LOCKED`)).length === 1;

  test('a lock on a missing order keeps it from being inserted by default, but ours does not', async () => {
    const insert = () =>
      errorCode(shop.sql('SET innodb_lock_wait_timeout = 1; INSERT INTO orders (id) VALUES (101)'));
    const byDefault = await shop.begin('SELECT 1 FROM orders WHERE id = 200 FOR UPDATE');
    expect(await insert()).toBe(TIMEOUT);
    await byDefault.rollback();
    const orders = await shop.table('orders');
    await shop.db.transaction(async (tx) => {
      await lockFree(tx, orders, ['100', '200']);
      expect(await insert()).toBe(0);
    });
  });

  test('a sort locks every candidate, whatever the limit', async () => {
    await shop.db.transaction(async (tx) => {
      await tx.rows('SELECT id FROM orders ORDER BY total, id LIMIT 1 FOR UPDATE SKIP LOCKED');
      expect(await isFree('orders', 50)).toBe(false);
    });
  });

  test('a time-out undoes only its statement, and a savepoint frees no lock', async () => {
    await shop.begin('UPDATE stock SET n = 1 WHERE id = 2');
    await shop.db.transaction(
      async (tx) => {
        await tx.run('UPDATE orders SET status = 4 WHERE id = 1');
        await tx.run('SAVEPOINT unlocked');
        await tx.rows('SELECT 1 FROM stock WHERE id = 1 FOR UPDATE');
        expect(await errorCode(tx.run('UPDATE stock SET n = 2 WHERE id = 2'))).toBe(TIMEOUT);
        await tx.run('ROLLBACK TO unlocked');
        expect(await tx.rows('SELECT status FROM orders WHERE id = 1')).toEqual([{ status: 4 }]);
        expect(await isFree('stock', 1)).toBe(false);
      },
      { lockTimeoutMs: 1 },
    );
  });

  test('a payment loses a deadlock to a batch that waits while it holds orders', async () => {
    const payment = await shop.begin('UPDATE stock SET n = 1 WHERE id = 1');
    await shop.db.transaction(async (tx) => {
      await tx.run('UPDATE orders SET status = 4');
      const waiting = tx.run('UPDATE stock SET n = 2 WHERE id = 1');
      await shop.untilWaiting('%SET n = 2%');
      expect(await errorCode(payment.query('UPDATE orders SET status = 1 WHERE id = 1'))).toBe(DEADLOCK);
      await waiting;
    });
  });

  test('nothing runs or commits after a failed statement, and starting over frees every lock', async () => {
    const careless = shop.db.transaction(async (tx) => {
      await tx.run('UPDATE stock SET n = 7');
      const code = await errorCode(tx.run('INSERT INTO stock VALUES (1, 0)'));
      expect(await errorCode(tx.rows('SELECT 1'))).toBe(code);
    });
    expect(await errorCode(careless)).toBe(1062);
    await shop.db.transaction(async (tx) => {
      await tx.run('UPDATE stock SET n = 8');
      // As a deadlock leaves it.
      await tx.run('ROLLBACK');
      for (const n of [9, 10]) {
        await startOver(tx);
        expect(await isFree('stock', 1)).toBe(true);
        await tx.run('UPDATE stock SET n = $1 WHERE id = 1', n);
        expect(await isFree('stock', 1)).toBe(false);
      }
    });
    expect(await shop.sql('SELECT n FROM stock ORDER BY id')).toEqual([{ n: 10 }, { n: 0 }]);
  });

  test('a row that a foreign key has locked is passed over', async () => {
    await shop.begin('INSERT INTO payments VALUES (1); INSERT INTO line VALUES (1, 1)');
    for (const name of ['orders', 'stock']) {
      expect(await lockFree(shop.db, await shop.table(name), ['1', '2'])).toEqual([['2']]);
    }
  });

  test.each(['INSERT INTO line VALUES (1, 1)', 'SELECT 1 FROM stock WHERE id = 1 LOCK IN SHARE MODE'])(
    'a checkout that takes stock after %s never loses to a wait that holds nothing',
    async (first) => {
      const stock = await shop.table('stock');
      const checkout = await shop.begin(first);
      const waiting = shop.db.transaction((tx) => waitForRow(tx, stock, '1', 20_000), { lockTimeoutMs: 0 });
      await shop.untilWaiting('%MAX_EXECUTION_TIME(20000)%');
      expect(await errorCode(checkout.query('UPDATE stock SET n = 1 WHERE id = 1; COMMIT'))).toBe(0);
      // MariaDB calls this a deadlock, and ends our side.
      expect(await waiting).toBe(!shop.isMariadb);
    },
  );

  test('the wait for one row ends at its own limit, not at a whole second', async () => {
    const stock = await shop.table('stock');
    await shop.begin('UPDATE stock SET n = 1 WHERE id = 1');
    const wait = (id: string, limitMs: number) =>
      shop.db.transaction((tx) => waitForRow(tx, stock, id, limitMs), { lockTimeoutMs: 1e9 });
    expect([await wait('1', 20), await wait('2', 20_000)]).toEqual([false, true]);
  });

  test('a subquery of a locking read or a plain UPDATE locks nothing, but a join in an UPDATE does', async () => {
    await shop.sql('INSERT INTO line VALUES (1, 1)');
    await shop.begin('SELECT * FROM line FOR UPDATE');
    const run = (text: string) => errorCode(shop.db.transaction((tx) => tx.run(text), { lockTimeoutMs: 1 }));
    const exists = 'EXISTS (SELECT 1 FROM line WHERE order_id = orders.id)';
    expect(await run(`SELECT id FROM orders WHERE id = 1 AND ${exists} FOR UPDATE`)).toBe(0);
    expect(await run(`UPDATE orders SET total = ${exists} WHERE id = 1 AND ${exists}`)).toBe(0);
    expect(await run('UPDATE orders JOIN line ON order_id = id SET total = 1 WHERE id = 1')).toBe(TIMEOUT);
  });

  test('a follow-up learns without waiting whether its rows are free', async () => {
    await shop.begin('UPDATE orders SET total = 1 WHERE id = 9');
    const ahead = (ids: string) =>
      shop.db.transaction((tx) => lockAhead(tx, `UPDATE orders SET total = 2 WHERE id + 0 IN (${ids})`), {
        lockTimeoutMs: 1e9,
      });
    expect([await ahead('1, 2'), await ahead('1, 9')]).toEqual([true, false]);
  });

  test('a payment that came by an index that `set` changes is spared only where a write can refuse to wait', async () => {
    const orders = await shop.table('orders');
    const payment = await shop.begin();
    let paid;
    const closed = shop.db.transaction(async (tx) => {
      await lockFree(tx, orders, ['1', '2', '3']);
      await tx.run('UPDATE orders SET status = 4 WHERE id IN (2, 3)');
      paid = errorCode(
        payment.query('UPDATE orders FORCE INDEX (by_buyer) SET total = 9 WHERE buyer = 1 AND status = 0'),
      );
      await shop.untilWaiting('%total = 9%');
      await tx.run(withoutWaiting('UPDATE orders SET status = 4 WHERE id = 1'));
    });
    expect([await errorCode(closed), await paid]).toEqual(shop.isMariadb ? [TIMEOUT, 0] : [0, DEADLOCK]);
  });

  test('a pause waits for the firings under way, and later ones do not wait for it', async () => {
    await migrate(shop.url);
    let paused;
    await shop.db.transaction(async (tx) => {
      expect([await enterGate(tx), await shop.db.transaction(enterGate)]).toEqual([true, true]);
      paused = waitForFirings(shop.db);
      await shop.untilWaiting('%gate%FOR UPDATE');
      expect(await shop.db.transaction(enterGate)).toBe(false);
    });
    await paused;
    expect(await shop.db.transaction(enterGate)).toBe(true);
  });
});
