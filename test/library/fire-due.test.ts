import { fireDue } from '../../src/testing';
import { OWN_RULE, OWN_TABLES, ownTables, SECRET, startHttpMock, useEnvironment } from '../support';

const env = useEnvironment({ zone: 'Asia/Shanghai' });
const shop = ownTables(env);
const NOTHING = { fired: [], failed: [] };
const OPEN = { ...OWN_RULE, set: undefined, release: undefined };

const fireAfter = (ahead: string, rules: object = { close: OWN_RULE }) =>
  fireDue({ databaseUrl: env.databaseUrl, settings: { rules }, ahead });

beforeAll(() => env.sql(OWN_TABLES));
afterEach(() => env.sql('TRUNCATE sales.orders, sales.lines, sales.stock'));

test('it migrates, fires only what will be due, and queues no event', async () => {
  const [unpaid, paid] = [await shop.order({ age: '0s' }), await shop.order({ age: '0s', status: 1 })];
  const old = await shop.order({ age: '400 days' });

  expect(await fireAfter('20m')).toMatchObject({ fired: [{ id: old }], failed: [] });
  const { fired } = await fireAfter('31m');

  const [{ due }] = await env.sql(`SELECT created_at + '30m' AS due FROM sales.orders WHERE id = $1`, [
    unpaid,
  ]);
  expect(fired).toEqual([
    { rule: 'close', id: unpaid, dueAt: expect.any(Date), event: 'order.closed', data: {} },
  ]);
  expect(Math.abs(fired[0].dueAt.getTime() - due.getTime())).toBeLessThanOrEqual(1);
  expect(await shop.stock(`sku-${unpaid}`)).toEqual([{ locked: 0, available: 2 }]);
  expect(await shop.status(paid)).toBe(1);
  expect(await fireAfter('31m')).toEqual(NOTHING);
  expect(await env.sql('SELECT FROM order_timeout.outbox')).toEqual([]);
});

test('rules fire by deadline, and one without "set" fires once', async () => {
  const remind = { ...OPEN, due: { column: 'created_at', after: '20m' }, event: 'order.reminder' };
  const archive = { ...OPEN, due: 'created_at', when: 'status = 4', set: 'status = 5' };
  const rules = { archive, close: OWN_RULE, remind };
  const first = await shop.order({ age: '0s' });
  expect((await fireAfter('21m', rules)).fired).toMatchObject([{ rule: 'remind', id: first }]);
  expect(await fireAfter('22m', rules)).toEqual(NOTHING);
  const second = await shop.order({ age: '0s' });

  const { fired } = await fireAfter('1h', rules);

  const rulesOf = (id: string) => fired.filter((row) => row.id === id).map(({ rule }) => rule);
  expect([rulesOf(first), rulesOf(second)]).toEqual([
    ['close', 'archive'],
    ['remind', 'close', 'archive'],
  ]);
});

test('a row that fails or is locked is listed with its reason, and the next call tries it at once', async () => {
  const [broken, unreadable, locked, healthy] = [
    await shop.order({ age: '0s' }),
    await shop.order({ age: '0s', note: 'x' }),
    await shop.order({ age: '0s' }),
    await shop.order({ age: '0s' }),
  ];
  const rules = { close: { ...OWN_RULE, when: `status = 0 AND coalesce(note, '1')::int > 0` } };
  await env.sql('UPDATE sales.stock SET locked = 0 WHERE sku = $1', [`sku-${broken}`]);
  const other = await env.connect();
  await other.query(`BEGIN; SELECT FROM sales.orders WHERE id = ${locked} FOR UPDATE`);

  const { fired, failed } = await fireAfter('31m', rules);
  await other.query('COMMIT');

  expect(fired).toMatchObject([{ id: healthy }]);
  expect(Object.fromEntries(failed.map(({ id, reason }) => [id, reason]))).toEqual({
    [broken]: expect.stringContaining('stock_locked_check'),
    [unreadable]: expect.stringContaining('invalid input syntax'),
    [locked]: expect.stringContaining('locked'),
  });
  await env.sql(`UPDATE sales.stock SET locked = 2; UPDATE sales.orders SET note = NULL`);
  expect(await fireAfter('31m', rules)).toMatchObject({ fired: { length: 3 }, failed: [] });
});

test('"confirm" is asked, and each of its answers counts', async () => {
  const decisions = {};
  for (const decision of ['proceed', 'skip', 'retry']) decisions[await shop.order({ age: '0s' })] = decision;
  const [proceed, , retry] = Object.keys(decisions);
  const gateway = await startHttpMock(({ body }) => ({ body: { decision: decisions[JSON.parse(body).id] } }));
  const rules = { close: { ...OWN_RULE, confirm: { url: gateway.url, secret: SECRET } } };

  expect(await fireAfter('31m', rules)).toMatchObject({
    fired: [{ id: proceed }],
    failed: [{ id: retry, reason: expect.stringContaining('retry') }],
  });
  decisions[retry] = 'proceed';
  expect(await fireAfter('31m', rules)).toMatchObject({ fired: [{ id: retry }], failed: [] });
  expect(gateway.requests).toHaveLength(4);
  await gateway.close();
});

test('a handler is called with the real deadline, and the row decides what came of it', async () => {
  const [closes, throws, idles, pays] = [
    await shop.order({ age: '0s', note: 'a' }),
    await shop.order({ age: '0s' }),
    await shop.order({ age: '0s' }),
    await shop.order({ age: '0s' }),
  ];
  const statuses = { [closes]: 4, [idles]: 0, [pays]: 1 };
  const handler = jest.fn(async ({ id }) => {
    if (!(id in statuses)) throw new Error('The gateway is down');
    await env.sql('UPDATE sales.orders SET status = $2 WHERE id = $1', [id, statuses[id]]);
  });
  const rules = { close: { ...OPEN, done: 'status = 4', data: { note: 'note' }, handler } };

  expect(await fireAfter('29m', rules)).toEqual(NOTHING);
  const { fired, failed } = await fireAfter('31m', rules);

  expect(fired).toMatchObject([{ id: closes, data: { note: 'a' } }]);
  expect(Object.fromEntries(failed.map(({ id, reason }) => [id, reason]))).toEqual({
    [throws]: expect.stringContaining('The gateway is down'),
    [idles]: expect.stringContaining('does not meet "done"'),
  });
  expect(handler).toHaveBeenCalledTimes(4);
  expect(handler.mock.calls[0][0].dueAt.getTime()).toBeGreaterThan(Date.now() + 20 * 60_000);
  Object.assign(statuses, { [throws]: 4, [idles]: 4 });
  expect(await fireAfter('31m', rules)).toMatchObject({ fired: { length: 2 }, failed: [] });
});

test('a call that finishes later counts at the next look', async () => {
  const id = await shop.order({ age: '0s' });
  const endpoint = await startHttpMock(() => ({ status: 202 }));
  const rules = { close: { ...OPEN, done: 'status = 4', call: { url: `${endpoint.url}/orders/{id}` } } };

  expect(await fireAfter('31m', rules)).toMatchObject({ fired: [], failed: [{ id }] });
  await env.sql('UPDATE sales.orders SET status = 4');

  expect(await fireAfter('31m', rules)).toMatchObject({ fired: [{ id }], failed: [] });
  expect(endpoint.requests).toMatchObject([{ method: 'POST', path: `/orders/${id}` }]);
  await endpoint.close();
});

test('a mistake rejects, and names its place', async () => {
  await expect(fireAfter('31')).rejects.toThrow(/options.ahead: "31" has no unit/);
  await expect(fireDue({ settings: {} } as never)).rejects.toThrow(/options.databaseUrl: Is required/);
  await expect(fireAfter('31m', { close: { ...OWN_RULE, set: 'state = 4' } })).rejects.toThrow(
    /rules.close.set/,
  );
});
