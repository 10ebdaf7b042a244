import { TURN_MS } from '../../src/config/tuning';
import { fire } from '../../src/firing/fire';
import { sleep } from '../support';
import { openEngine } from '../support/engine';
import { onEachDatabase, RULE, useTables } from './harness';

onEachDatabase((env) => {
  const shop = useTables(env);
  let local;
  beforeAll(async () => {
    local = await openEngine(env);
    await env.sql(`ALTER TABLE orders ADD CONSTRAINT sound CHECK (status = 0 OR coalesce(note, '') <> 'check');
      CREATE TABLE once (id bigint PRIMARY KEY)`);
    await env.sql(
      env.pick({
        postgres: `CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE 'not %', old.id; END $$;
          CREATE TRIGGER refuse BEFORE UPDATE ON orders FOR EACH ROW WHEN (old.note = 'trigger') EXECUTE FUNCTION refuse()`,
        mysql: `CREATE TRIGGER refuse BEFORE UPDATE ON orders FOR EACH ROW IF old.note = 'trigger' THEN
          SET @why = concat('not ', old.id); SIGNAL SQLSTATE '45000' SET MESSAGE_TEXT = @why; END IF`,
      }),
    );
  });
  afterAll(() => local.close());

  test.each([
    { note: 'check', count: 5000, reason: () => 'sound' },
    { note: 'trigger', count: 500, reason: (id) => `not ${id}` },
    { note: 'when', count: 100, reason: () => 'more than' },
    { note: 'then', count: 100, reason: () => 'uplicate' },
  ])(
    '$count rows that fail in $note keep no healthy one open, and each has its reason',
    async ({ note, count, reason }) => {
      const ids = await shop.orders(count, { sku: note });
      const bad = ids.filter((id) => Number(id) % 50 > 0);
      await env.sql(`UPDATE orders SET note = $1 WHERE id IN (${bad})`, [note]);
      if (note === 'then') await env.sql(`INSERT INTO once SELECT id FROM orders WHERE note = 'then'`);
      const when = `status = 0 AND 
      CASE WHEN note = 'when' THEN (SELECT l.qty FROM order_lines l WHERE l.order_id >= orders.id - 1 AND l.order_id <= orders.id + 1) ELSE 1 END = 1`;
      const then = ['INSERT INTO once SELECT id FROM orders WHERE id IN ($ids)'];

      const { fired } = await fire(local.engine, await local.bind({ ...RULE, when, then }), ids, 'sweep');

      expect(fired).toHaveLength(count / 50);
      expect(await shop.stock(note)).toEqual({ locked: bad.length, available: count / 50 });
      const holds = await env.sql(
        `SELECT row_id, reason FROM ${env.own('holds')} WHERE state = 'failed' AND row_id IN (${ids.map((id) => `'${id}'`)})`,
      );
      expect(holds.filter((hold) => hold.reason.includes(reason(hold.row_id)))).toHaveLength(bad.length);
    },
  );

  test('a few bad rows, spread over a full batch, cost a few transactions and not one for each', async () => {
    const ids = await shop.orders(5000, { sku: 'spread' });
    const bad = ids.filter((id) => Number(id) % 100 === 0);
    await env.sql(`UPDATE orders SET note = 'check' WHERE id IN (${bad})`);
    const transactions = jest.spyOn(local.engine.db.backend.firing, 'transaction');

    const { fired } = await fire(local.engine, await local.bind(RULE), ids, 'sweep');

    expect(fired).toHaveLength(4950);
    expect(transactions.mock.calls.length).toBeLessThan(bad.length / 2);
    transactions.mockRestore();
  });

  test('rows that a search has cleared before its turn ended fire before it searches again', async () => {
    const ids = await shop.orders(9, { sku: 'turns' });
    const bad = [ids[2], ids[6]];
    await env.sql(`UPDATE orders SET note = 'check' WHERE id IN (${bad})`);
    const { firing } = local.engine.db.backend;
    const { findBadRows } = firing;
    const releasedAtSearch = [];
    const searches = jest.spyOn(firing, 'findBadRows').mockImplementation(async (...args) => {
      releasedAtSearch.push((await shop.stock('turns')).available);
      const [found] = await Promise.all([findBadRows(...args), sleep(TURN_MS + 10)]);
      return found.slice(0, 1);
    });

    const { fired } = await fire(local.engine, await local.bind(RULE), ids, 'sweep');

    searches.mockRestore();
    expect(releasedAtSearch).toEqual([0, 2]);
    expect(fired).toHaveLength(7);
  });

  test('a row that someone else has locked is not taken for a bad one', async () => {
    const ids = await shop.orders(3, { sku: 'taken' });
    await env.sql(`UPDATE orders SET note = 'check' WHERE id = ${ids[2]}`);
    const { db } = local.engine;
    const rule = await local.bind(RULE);

    const bad = await db.transaction(async (tx) => {
      await tx.rows(`SELECT note FROM orders WHERE id = ${ids[0]} FOR UPDATE`);
      return db.backend.firing.findBadRows(db, rule, ids, 'fire');
    });

    expect(bad.map(({ id }) => id)).toEqual([ids[2]]);
  });
});
