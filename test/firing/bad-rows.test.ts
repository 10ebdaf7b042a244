import {
  bulkOrders,
  createEnvironment,
  eventually,
  firingOf,
  OWN_RULE,
  OWN_TABLES,
  ownTables,
  SECRET,
  startHttpMock,
} from '../support';

const BAD = 20_000;
let env, own;

beforeEach(async () => {
  env = await createEnvironment();
  own = ownTables(env);
  await env.sql(OWN_TABLES);
});
afterEach(() => env.dispose());

const countOf = async (sql: string) => (await env.sql(`SELECT count(*)::int FROM ${sql}`))[0].count;
const closed = (count: number) =>
  eventually(async () => expect(await countOf('sales.orders WHERE status = 4')).toBe(count), 60_000);

describe.each([
  {
    trouble: 'fail a CHECK',
    setUp: `ALTER TABLE sales.orders ADD CHECK (note IS NULL OR status = 0)`,
    reason: `reason LIKE '%violates check constraint%' AND state = 'failed'`,
  },
  {
    trouble: 'a trigger skips',
    setUp: `CREATE FUNCTION skip() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END';
            CREATE TRIGGER skip BEFORE UPDATE ON sales.orders FOR EACH ROW WHEN (old.note IS NOT NULL) EXECUTE FUNCTION skip()`,
    reason: `reason LIKE '%trigger%' AND state = 'failed'`,
  },
  {
    trouble: 'make `when` raise',
    when: `status = 0 AND coalesce(note::int, 1) > 0`,
    reason: `reason LIKE '%"bad ' || row_id || '"' AND state = 'failed'`,
  },
  {
    trouble: 'are locked',
    setUp: 'BEGIN; SELECT FROM sales.orders WHERE note IS NOT NULL FOR UPDATE',
    reason: `reason LIKE '%has locked the row' AND state = 'locked'`,
  },
])('20,000 rows that $trouble', ({ setUp, when = OWN_RULE.when, reason }) => {
  test('keep no healthy row among or behind them open, and each is shown with its reason', async () => {
    const config = { sweep: '500ms', rules: { close: { ...OWN_RULE, when } } };
    await env.sql(bulkOrders(1, BAD + 100, `CASE WHEN id % 201 > 0 THEN 'bad ' || id END`));
    if (setUp) await (await env.connect()).query(setUp);
    const service = await env.serve({ config });

    await env.sql(bulkOrders(30_001, 200));
    for (let orderId = 30_001; orderId <= 30_100; orderId++) await env.publish({ orderId });
    await env.publish({ orderId: 1 });

    await closed(300);
    await eventually(
      async () => expect(await countOf(`order_timeout.holds WHERE ${reason}`)).toBe(BAD),
      60_000,
    );
    await firingOf(env, await own.order({ id: '40001' }), 'close');
    expect(await own.stock('bulk')).toEqual([{ locked: BAD, available: 300 }]);
    expect((await service.request('GET', '/readyz')).status).toBe(200);
    const [status] = (await service.request('GET', '/v1/status')).body.rules;
    expect([status.error, status.failed + status.blocked]).toEqual([null, 10_000]);
    expect(service.logs.filter(({ msg }) => msg !== 'fired').length).toBeLessThan(40);
    expect(await service.stop()).toBe(0);
  });
});

test("a rule that is stuck in a statement keeps no other rule's wake-up waiting", async () => {
  await env.sql(bulkOrders(1, 5000, `'stuck'`));
  const stuck = {
    ...OWN_RULE,
    when: `status = 0 AND note = 'stuck' AND (SELECT true FROM pg_sleep(25))`,
    since: '2020-01-01T00:00:00Z',
  };
  const rules = { stuck, close: { ...OWN_RULE, when: 'status = 0 AND note IS NULL' } };
  const service = await env.serve({ config: { sweep: 'off', drain: 'off', rules } });
  const id = await own.order({ id: '40001' });

  // More than the consumer's window holds.
  await Promise.all(
    Array.from({ length: 5000 }, (_, index) => env.publish({ orderId: index + 1, rule: 'stuck' })),
  );
  await env.publish({ orderId: id });

  expect(await firingOf(env, id, 'close')).toMatchObject({ source: 'message' });
  expect(await countOf(`order_timeout.history WHERE rule = 'stuck'`)).toBe(0);
  service.process.kill('SIGKILL');
  await env.sql(
    `SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'PgSleep'`,
  );
});

describe('with `confirm`', () => {
  const PROCEED = { body: { decision: 'proceed' } };
  let gateway;
  afterEach(() => gateway.close());

  async function serve(answer) {
    gateway = await startHttpMock(({ body }) => answer(Number(JSON.parse(body).id)));
    const close = { ...OWN_RULE, confirm: { url: gateway.url, secret: SECRET } };
    return env.serve({ config: { sweep: '300ms', rules: { close } } });
  }
  const questionsAbout = (id: number) =>
    gateway.requests.filter(({ body }) => JSON.parse(body).id === String(id));

  test('locked rows are passed over', async () => {
    await env.sql(bulkOrders(1, 200));
    const holder = await env.connect();
    await holder.query('BEGIN; SELECT FROM sales.orders WHERE id % 10 = 0 FOR UPDATE');
    await serve(() => PROCEED);

    await closed(180);

    await holder.query('COMMIT');
    await closed(200);
    await eventually(async () => expect(await countOf('order_timeout.holds')).toBe(0));
  });

  test('a "proceed" outlasts a locked stock row', async () => {
    await serve(() => PROCEED);
    const holder = await env.connect();
    const id = await own.order({ age: '0' });
    await holder.query('BEGIN; SELECT FROM sales.stock FOR UPDATE');
    await env.sql(`UPDATE sales.orders SET created_at = now() - interval '31 minutes'`);
    await eventually(async () => expect(await countOf(`order_timeout.holds WHERE state = 'locked'`)).toBe(1));

    await holder.query('COMMIT');

    await closed(1);
    expect(questionsAbout(Number(id))).toHaveLength(1);
  });

  test('rows that fall due behind 300 whose endpoint hangs do not wait for those', async () => {
    await env.sql(bulkOrders(1, 300));
    await serve((id) => (id <= 300 ? new Promise(() => {}) : PROCEED));
    await eventually(() => gateway.requests.length > 0);

    await env.sql(bulkOrders(301, 50));

    await closed(50);
    expect(gateway.requests.length).toBeLessThan(50 + 100);
  });
});
