import { createPublisher } from '../../src/broker/client';
import {
  bulkOrders,
  eventually,
  firingOf,
  MESSAGES_ONLY,
  OWN_RULE,
  OWN_TABLES,
  ownTables,
  startHttpMock,
  useEnvironment,
} from '../support';

const env = useEnvironment();
const own = ownTables(env);
const CHINESE = '关闭未支付';
let service;
let hook;

beforeAll(async () => {
  await env.sql(`${OWN_TABLES};
    CREATE TABLE numbered (id bigint PRIMARY KEY, order_sn text UNIQUE NOT NULL, open boolean DEFAULT true, due timestamptz DEFAULT now());
    CREATE TABLE tenants (tenant_id text, id bigint, open boolean DEFAULT true, due timestamptz DEFAULT now(), PRIMARY KEY (tenant_id, id))`);
  hook = await startHttpMock();
  const closing = { due: 'due', when: 'open', set: 'open = false' };
  const secret = `whsec_${Buffer.alloc(24, 7).toString('base64')}`;
  service = await env.serve({
    config: {
      ...MESSAGES_ONLY,
      defaultTable: 'sales.orders',
      messageId: 'detail.ref',
      webhooks: [{ name: '仓库', url: hook.url, secret, events: ['numbered.closed'] }],
      rules: {
        close: OWN_RULE,
        [CHINESE]: { table: 'numbered', id: 'order_sn', ...closing, event: 'numbered.closed' },
        tenants: { table: 'tenants', id: ['tenant_id', 'id'], ...closing },
      },
    },
  });
});
afterAll(() => hook?.close());

const take = (queue: string) =>
  eventually(async () => {
    const message = await env.channel.get(`order-timeout.${queue}`, { noAck: true });
    expect(message).toBeTruthy();
    return { body: String(message.content), reason: message.properties.headers?.['x-parked-reason'] };
  });
const range = (first: number, count: number) =>
  Array.from({ length: count }, (_, index) => String(first + index));
const closedAmong = async (ids: string[]) =>
  (await env.sql('SELECT count(*)::int FROM sales.orders WHERE id = ANY($1) AND status = 4', [ids]))[0].count;

test("an envelope closes its order, and not the one that has the envelope's id", async () => {
  const [other, wrapped, byPath] = [await own.order(), await own.order(), await own.order()];

  await env.publish({ id: other, payload: { orderId: wrapped } });
  await env.publish({ id: other, detail: { ref: byPath } });

  for (const id of [wrapped, byPath]) await firingOf(env, id, 'close');
  expect(await own.status(other)).toBe(0);
});

test('a rule and a webhook named in Chinese work in messages, events, routes, metrics and parked reasons', async () => {
  await env.sql(`INSERT INTO numbered VALUES (140, 'SN140')`);

  await env.publish({ id: 140, orderSn: 'SN140', rule: CHINESE });
  await env.publish({ orderId: 1, rule: '没有' });

  await firingOf(env, 'SN140', CHINESE);
  expect((await take('parked')).reason).toMatch(new RegExp(`no rule "没有".*${CHINESE}`));
  await eventually(() => expect(JSON.parse(hook.requests[0].body).data.rule).toBe(CHINESE));
  expect((await fetch(`${service.url}/v1/rules/${CHINESE}/SN140`)).status).toBe(200);
  expect(await (await fetch(`${service.url}/metrics`)).text()).toContain(`rule="${CHINESE}"`);
  expect(service.output()).toContain(CHINESE);
});

test('a key of several columns is read from an array, from fields and from a list, and waits again', async () => {
  await env.sql(`INSERT INTO tenants (tenant_id, id) VALUES ('a', 1), ('a', 2), ('other', 1);
    INSERT INTO tenants VALUES (repeat('b', 255), 3, true, now() + interval '3 seconds')`);

  await env.publish({ orderId: ['a', 1], rule: 'tenants' });
  await env.publish({ id: 1, data: { tenantId: 'a', id: 2 }, rule: 'tenants' });
  await env.publish({ orderIds: [['b'.repeat(255), 3]], rule: 'tenants' });

  await eventually(async () =>
    expect(await env.sql('SELECT tenant_id FROM tenants WHERE open')).toEqual([{ tenant_id: 'other' }]),
  );
});

test('scheduleMany closes every order, and gives each unit back once', async () => {
  const ids = range(100_000, 2500);
  await env.sql(bulkOrders(100_000, 2500));
  const publisher = createPublisher({ url: env.amqpUrl, confirmTimeoutMs: 60_000 });

  await publisher.scheduleMany([...ids, ...ids.slice(0, 10)]).finally(() => publisher.close());

  await eventually(async () => expect(await closedAmong(ids)).toBe(2500));
  expect(await own.stock('bulk')).toEqual([{ locked: 0, available: 2500 }]);
});

test('each row of a list has its own outcome, and those that are not due wait together', async () => {
  const later = range(200_000, 500);
  await env.sql(`INSERT INTO sales.orders (id, created_at)
    SELECT id, now() - (id - 200000) * interval '1 second' - interval '1 minute' FROM generate_series(200000, 200499) id`);
  const due = await own.order();
  const paid = await own.order({ status: 1 });
  const soon = [
    await own.order({ age: '29 minutes 57 seconds' }),
    await own.order({ age: '29 minutes 56.7 seconds' }),
  ];

  await env.publish(`{"orderIds":[${due},${paid},"A-1",1.50,404,${soon},${later}]}`);

  expect(await take('parked')).toEqual({
    body: '{"orderIds":[1.50,"A-1"]}',
    reason: expect.stringMatching(/2 ids.*not a whole number/),
  });
  expect(JSON.parse((await take('wait.15m')).body)).toEqual({ orderIds: later });
  await own.order({ id: '404' });
  await eventually(async () => expect(await closedAmong([due, paid, '404', ...soon])).toBe(4));
  expect([await env.depth('order-timeout.wait.15m'), await env.depth('order-timeout.parked')]).toEqual([
    0, 0,
  ]);
});

test('ids that are still missing after their retries are parked without the others', async () => {
  const due = await own.order();

  await env.publish({ orderIds: [405, due, 406], rule: 'close' }, '', { headers: { 'x-not-found': 13 } });

  await firingOf(env, due, 'close');
  expect(await take('parked')).toEqual({
    body: '{"orderIds":["405","406"],"rule":"close"}',
    reason: expect.stringMatching(/^not found: .*"405".* 1 more/),
  });
});

test('every list above, and an empty one, has been acknowledged', async () => {
  const last = await own.order();
  await env.publish({ orderIds: [] });
  await env.publish({ orderIds: [last] });
  await firingOf(env, last, 'close');

  await service.stop();

  await eventually(async () =>
    expect((await env.channel.checkQueue('order-timeout.close')).consumerCount).toBe(0),
  );
  expect([await env.depth('order-timeout.close'), await env.depth('order-timeout.parked')]).toEqual([0, 0]);
});
