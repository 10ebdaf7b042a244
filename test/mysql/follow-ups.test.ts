import { planByKey, writeByKey } from '../../dist/database/mysql/write-by-key';
import { errorCode, numbers, onEachServer } from './servers';

const COUPONS = 'UPDATE coupons SET used = 0 WHERE order_id IN ($1)';
const POINTS = `update \`members\` AS m set points = points + (SELECT sum(points) FROM orders o WHERE o.member = m.id AND o.id IN ($1))
                where m.id IN (SELECT member FROM orders WHERE id IN ($1)) -- the buyers`;
const CARTS = 'DELETE FROM carts WHERE member IN (SELECT member FROM orders WHERE id IN ($1))';

onEachServer((shop) => {
  const ids = Array.from({ length: 90 }, (_, index) => index + 1);
  beforeEach(() =>
    shop.sql(`
      CREATE TABLE orders (id INT PRIMARY KEY, member INT, points INT);
      CREATE TABLE members (id INT PRIMARY KEY, points INT);
      CREATE TABLE coupons (id INT PRIMARY KEY, order_id INT, used INT);
      CREATE TABLE carts (member INT, sku VARCHAR(9), PRIMARY KEY (member, sku));
      CREATE TABLE log (order_id INT);
      INSERT INTO orders SELECT n, (n + 1) DIV 2, 5 FROM ${numbers(100)};
      INSERT INTO members SELECT n, 1 FROM ${numbers(50)};
      INSERT INTO coupons SELECT n, n, 1 FROM ${numbers(100)};
      INSERT INTO carts SELECT n, 'a' FROM ${numbers(50)}`),
  );
  const lockRowsOf = (order: number) =>
    shop.begin(`SELECT * FROM orders WHERE id = 100 FOR UPDATE; SELECT * FROM coupons WHERE id = ${order} FOR UPDATE;
      SELECT * FROM members WHERE id = ${order / 2} FOR UPDATE;
      SELECT * FROM carts WHERE member = ${order / 2} AND sku = 'a' FOR UPDATE`);
  async function runAll() {
    const counts = [];
    for (const statement of [COUPONS, POINTS, CARTS]) {
      const plan = await planByKey(shop.db, statement);
      counts.push(await shop.db.transaction((tx) => writeByKey(tx, plan, [ids]), { lockTimeoutMs: 10_000 }));
    }
    return counts;
  }

  test("another order's locked rows stop a follow-up as written, but not one that is run by key", async () => {
    await lockRowsOf(100);
    expect(await errorCode(shop.db.transaction((tx) => tx.run(CARTS, ids), { lockTimeoutMs: 1 }))).toBe(1205);
    expect(await runAll()).toEqual([90, 45, 45]);
    const [left] = await shop.sql(`SELECT (SELECT count(*) FROM coupons WHERE used) AS used,
      (SELECT count(*) FROM members WHERE points = 11) AS repaid, (SELECT min(member) FROM carts) AS cart`);
    expect(left).toMatchObject({ used: 10n, repaid: 45n });
    expect(Number(left.cart)).toBe(46);
  });

  test('a follow-up whose own row is busy changes nothing, and does not wait', async () => {
    await lockRowsOf(2);
    expect(await runAll()).toEqual([undefined, undefined, undefined]);
    expect(await shop.sql('SELECT id FROM coupons WHERE NOT used')).toEqual([]);
  });

  test('other statements are left as they are', async () => {
    for (const statement of [
      'UPDATE members m JOIN orders o ON o.member = m.id SET m.points = 0 WHERE o.id IN ($1)',
      'UPDATE IGNORE coupons SET used = 0 WHERE order_id IN ($1)',
      `${COUPONS} LIMIT 1`,
      'DELETE FROM log WHERE order_id IN ($1)',
      'INSERT INTO log SELECT id FROM orders WHERE id IN ($1)',
    ]) {
      expect(await planByKey(shop.db, statement)).toBeUndefined();
    }
  });
});
