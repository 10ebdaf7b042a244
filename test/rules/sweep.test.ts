import {
  bulkOrders,
  eventually,
  firingOf,
  historyOf,
  OWN_RULE,
  OWN_TABLES,
  ownTables,
  sleep,
  useEnvironment,
} from '../support';

describe('the sweep', () => {
  const env = useEnvironment();
  const own = ownTables(env);
  beforeAll(async () => {
    await env.sql(`${OWN_TABLES}
      INSERT INTO sales.orders (id, status, created_at) SELECT id, 1, now() - interval '40 days' FROM generate_series(100001, 120000) id;
      CREATE TABLE users (id text PRIMARY KEY, joined_at timestamptz); CREATE INDEX ON users (joined_at); ANALYZE`);
    const rules = {
      close: { ...OWN_RULE, set: `status = CASE WHEN note = 'stuck' THEN 0 ELSE 4 END` },
      welcome: { table: 'users', due: { column: 'joined_at', after: '15m' }, event: 'user.welcome' },
    };
    const config = { sweep: '200ms', drain: 'off', defaultTable: 'sales.orders', rules };
    await Promise.all([env.serve({ config }), env.serve({ config })]);
  });

  test('closes a row that was never published, and leaves one that is not due', async () => {
    const [early, id] = [await own.order({ age: '28 minutes' }), await own.order()];

    expect(await firingOf(env, id, 'close')).toMatchObject({ source: 'sweep' });
    expect(await own.status(early)).toBe(0);
  });

  test("uses the shop's index", async () => {
    const scans = async () =>
      (
        await env.sql(
          `SELECT seq_tup_read::int AS read, idx_scan::int FROM pg_stat_user_tables WHERE relid = 'sales.orders'::regclass`,
        )
      )[0];
    await sleep(1500);
    const before = await scans();

    await eventually(async () => expect((await scans()).idx_scan).toBeGreaterThan(before.idx_scan + 20));

    expect((await scans()).read - before.read).toBeLessThan(20_000);
  });

  test('is not held up by more failing rows than fit in a batch, and two replicas release once', async () => {
    await env.sql(`${bulkOrders(10_000, 2500, `'stuck'`)}; ${bulkOrders(20_000, 2500)}`);

    await eventually(
      async () => expect(await own.stock('bulk')).toEqual([{ locked: 2500, available: 2500 }]),
      60_000,
    );
    await env.sql(`UPDATE sales.orders SET status = 1 WHERE note = 'stuck'`);
  });

  test('fires a backlog of a rule without `set`, each row once across the replicas', async () => {
    await env.sql(
      `INSERT INTO users SELECT 'crowd-' || n, now() - interval '1 hour' FROM generate_series(1, 3500) n`,
    );

    await eventually(async () =>
      expect(
        await env.sql(
          `SELECT count(*)::int, count(DISTINCT row_id)::int AS rows FROM order_timeout.history WHERE rule = 'welcome'`,
        ),
      ).toEqual([{ count: 3500, rows: 3500 }]),
    );
  });

  test('fires a rule without `set` once for each deadline, and looks back a day', async () => {
    await env.sql(
      `INSERT INTO users VALUES ('old', now() - interval '2 days'), ('new', now() - interval '16 minutes')`,
    );
    await firingOf(env, 'new', 'welcome');
    await env.publish({ orderId: 'new', rule: 'welcome' });
    await sleep(1000);
    expect(await historyOf(env, 'new')).toHaveLength(1);

    await env.sql(`UPDATE users SET joined_at = joined_at + interval '1 microsecond' WHERE id = 'new'`);

    await eventually(async () => expect(await historyOf(env, 'new')).toHaveLength(2));
    expect(await historyOf(env, 'old')).toEqual([]);
  });
});

describe('with our own schema first on the search path, as for a role named order_timeout', () => {
  const env = useEnvironment();

  test("a rule's names still mean the shop's tables, and it is not ready while it cannot use them", async () => {
    await env.sql(`CREATE TABLE orders (id text PRIMARY KEY, status text, expires_at timestamptz);
      CREATE TABLE payments (order_id text);
      INSERT INTO orders VALUES ('paid', 'pending', now()), ('unpaid', 'pending', now());
      INSERT INTO payments VALUES ('paid');
      DO $$ BEGIN EXECUTE format('ALTER DATABASE %I SET search_path = order_timeout, public', current_database()); END $$`);
    const when = `status = 'pending' AND NOT EXISTS (SELECT FROM payments WHERE order_id = orders.id)`;
    const close = { table: 'orders', due: 'expires_at', when, set: `status = 'closed'` };
    const service = await env.serve({ config: { sweep: '200ms', rules: { close } } });

    await firingOf(env, 'unpaid', 'close');

    expect(await env.sql(`SELECT id FROM public.orders WHERE status = 'pending'`)).toEqual([{ id: 'paid' }]);
    await env.sql('DROP TABLE public.payments');
    await eventually(async () => expect((await service.request('GET', '/readyz')).status).toBe(503));
  });
});
