import { fire } from '../../src/firing/fire';
import { readRowStates } from '../../src/firing/row-state';
import { bulkOrders, createEnvironment, OWN_RULE, OWN_TABLES, ownTables } from '../support';
import { idRange, openEngine } from '../support/engine';

let env, own, local;

beforeEach(async () => {
  env = await createEnvironment();
  own = ownTables(env);
  await env.sql(`${OWN_TABLES} ${bulkOrders(1, 100)}`);
  local = await openEngine(env);
});
afterEach(async () => {
  await local.close();
  await env.dispose();
});

async function fireAll(changes = {}, options = {}) {
  const rule = await local.bind({ ...OWN_RULE, ...changes });
  const before = local.transactions();
  const outcome = await fire(local.engine, rule, idRange(1, 100), 'sweep', options);
  return { ...outcome, transactions: local.transactions() - before, holds: await local.holds() };
}

const raising = (condition: string, timing = 'TRIGGER refuse BEFORE UPDATE ON sales.orders') => `
  CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE 'not order %', old.id; END $$;
  CREATE ${timing} FOR EACH ROW WHEN (${condition}) EXECUTE FUNCTION refuse()`;

test.each([
  ['a trigger', raising('old.id % 2 = 0'), {}],
  [
    'a deferred constraint',
    raising('old.id % 2 = 0', 'CONSTRAINT TRIGGER refuse AFTER UPDATE ON sales.orders INITIALLY DEFERRED'),
    {},
  ],
  ['`then`', '', { then: [`SELECT ('not order ' || id)::int FROM unnest($1) id WHERE id % 2 = 0`] }],
])(
  'every second row fails in %s: each gets its own reason, in a few transactions',
  async (_, setUp, changes) => {
    await env.sql(setUp);

    const { fired, holds, transactions } = await fireAll(changes);

    expect(fired.map(({ id }) => id % 2)).toEqual(Array(50).fill(1));
    expect(holds).toEqual(
      idRange(1, 50).map((half) => ({
        id: String(2 * half),
        state: 'failed',
        reason: expect.stringMatching(new RegExp(`not order ${2 * half}\\b`)),
      })),
    );
    expect(transactions).toBeLessThan(10);
    expect(await own.stock('bulk')).toEqual([{ locked: 50, available: 50 }]);
  },
);

test('rows that fail only together fire until the stock refuses the rest', async () => {
  await env.sql('UPDATE sales.stock SET locked = 37');

  const { fired, holds } = await fireAll();

  expect([fired.length, holds.length]).toEqual([37, 63]);
  expect(await own.stock('bulk')).toEqual([{ locked: 0, available: 37 }]);
});

test('a stock row that a trigger leaves unchanged fails its own orders, by name', async () => {
  await env.sql(`INSERT INTO sales.stock VALUES ('frozen', 1, 9, 0); INSERT INTO sales.lines VALUES (7, 'frozen', 1, 1);
    CREATE FUNCTION skip() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END';
    CREATE TRIGGER skip BEFORE UPDATE ON sales.stock FOR EACH ROW WHEN (old.sku = 'frozen') EXECUTE FUNCTION skip()`);

  const { fired, holds } = await fireAll();

  expect(fired).toHaveLength(99);
  expect(holds).toEqual([
    { id: '7', state: 'failed', reason: expect.stringContaining('sales.stock: frozen') },
  ]);
});

test.each([
  ['a missing table', 'failed', 'DROP TABLE sales.coupons'],
  ['a locked table', 'locked', 'BEGIN; LOCK sales.coupons'],
])('%s is found to concern every row at once', async (_, state, harm) => {
  await env.sql('CREATE TABLE sales.coupons (order_id bigint)');
  await (await env.connect()).query(harm);

  const { holds, transactions } = await fireAll({
    then: ['DELETE FROM sales.coupons WHERE order_id = ANY($1)'],
  });

  expect(holds.map((hold) => hold.state)).toEqual(Array(100).fill(state));
  expect(transactions).toBeLessThan(5);
});

test('where the trial finds nothing, halving has a budget and every row is accounted for', async () => {
  // It fails in the firing alone, which takes the gate, and not in the trial.
  const then = [
    `SELECT 1 / (count(*) - 1) FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid()`,
  ];

  const { fired, holds, transactions } = await fireAll({ then });

  expect([fired.length, holds.length]).toEqual([0, 100]);
  expect(transactions).toBeLessThan(150);
});

test('it stops at the signal, between transactions', async () => {
  await env.sql(raising('old.id = 1'));
  const stop = new AbortController();
  local.engine.observer.held.mockImplementation(() => stop.abort());

  const { fired, holds } = await fireAll({}, { signal: stop.signal });

  expect([fired.length, holds.length]).toEqual([0, 1]);
});

test('the waits of one transaction share a budget, however short each is', async () => {
  await env.sql(
    `CREATE TABLE sales.coupons AS SELECT id AS order_id, true AS used FROM generate_series(1, 12) id`,
  );
  const holders = await Promise.all(idRange(1, 12).map(() => env.connect()));
  for (const [index, holder] of holders.entries())
    await holder.query(`BEGIN; SELECT FROM sales.coupons WHERE order_id = ${index + 1} FOR UPDATE`);
  const rule = await local.bind({
    ...OWN_RULE,
    then: ['UPDATE sales.coupons SET used = false WHERE order_id = ANY($1)'],
  });
  const freed = holders.map((holder, index) => holder.query(`SELECT pg_sleep(${0.1 * (index + 1)}); COMMIT`));

  await fire(local.engine, rule, idRange(1, 12), 'sweep');

  await Promise.all(freed);
  expect(await local.holds()).toContainEqual(expect.objectContaining({ id: '12', state: 'locked' }));
});

test('a row whose deadline raises is set aside, and the others are read', async () => {
  await env.sql(`UPDATE sales.orders SET note = CASE WHEN id = 7 THEN 'soon' ELSE '2020-01-01Z' END`);
  const rule = await local.bind({ ...OWN_RULE, due: { sql: 'note::timestamptz' } });

  const { rows } = await readRowStates(local.engine, rule, idRange(1, 100), 'message');

  expect([rows.size, rows.get('7').hold.state, rows.get('8').state]).toEqual([100, 'failed', 'due']);
  expect(await local.holds()).toEqual([
    { id: '7', state: 'failed', reason: expect.stringContaining('"soon"') },
  ]);
});
