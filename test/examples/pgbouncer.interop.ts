import { chmodSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import {
  debianPackages,
  freePort,
  postgresUser,
  queryOnce,
  startDaemon,
  temporaryFolder,
} from '../../scripts/servers';
import { expectRefusal } from '../connections/outcomes';
import { eventually, firingOf, MESSAGES_ONLY, openShop, useEnvironment, type Environment } from '../support';
import { loadExample, readExample, serveExample } from './example';

beforeAll(() => debianPackages(['pgbouncer']), 1_200_000);

/** Pools by transaction over two server connections, taken in turn, so that no session state could survive. */
function usePgbouncer(env: Environment) {
  const pooler = { url: '' };
  let daemon;
  beforeAll(async () => {
    const server = new URL(env.databaseUrl);
    const port = await freePort();
    const folder = temporaryFolder('pgbouncer');
    // Under root, pgbouncer runs as another user.
    chmodSync(folder, 0o755);
    writeFileSync(join(folder, 'users.txt'), `"${server.username}" "${server.password}"\n`);
    const settings = [
      '[databases]',
      `${server.pathname.slice(1)} = host=${server.hostname} port=${server.port}`,
      '[pgbouncer]',
      'listen_addr = 127.0.0.1',
      `listen_port = ${port}`,
      'unix_socket_dir =',
      'auth_type = scram-sha-256',
      'auth_file = users.txt',
      'pool_mode = transaction',
      'default_pool_size = 2',
      'server_round_robin = 1',
      'application_name_add_host = 1',
    ];
    writeFileSync(join(folder, 'pgbouncer.ini'), settings.join('\n'));
    pooler.url = Object.assign(server, { port }).href;
    daemon = await startDaemon('/usr/sbin/pgbouncer', ['pgbouncer.ini'], {
      ...postgresUser(),
      cwd: folder,
      logFile: join(folder, 'log'),
      probe: () => queryOnce(pooler.url, 'SELECT'),
    });
  });
  afterAll(() => daemon?.end('SIGTERM'));
  return pooler;
}

/** What another client of the same pool finds on each server connection. */
async function expectNothingLeftOnSessions(url: string, zone: string) {
  const text = `SELECT pg_backend_pid() AS pid, current_setting('timezone') AS zone, current_setting('enable_seqscan') AS seqscan,
                       current_setting('lock_timeout') AS lock_timeout, pg_sleep(0.2)`;
  const sessions = (await Promise.all([1, 2, 3, 4].map(() => queryOnce(url, text)))).flat();
  expect(new Set(sessions.map(({ pid }) => pid)).size).toBe(2);
  for (const session of sessions) expect(session).toMatchObject({ zone, seqscan: 'on', lock_timeout: '0' });
}

describe("on a shop's own tables", () => {
  const env = useEnvironment({ zone: 'America/New_York' });
  const pooler = usePgbouncer(env);

  test('it migrates, and closes by the zone of the rule', async () => {
    await loadExample(env, 'jpa-shop');
    const shop = await serveExample(env, 'jpa-shop', { DATABASE_URL: pooler.url });
    const orders = await env.sql(`
      WITH placed AS (
        INSERT INTO sales.orders (id, member_id, status, pay_method, created_at)
        SELECT n, 2, 0, 'CARD', (now() - interval '30 minutes' + n * interval '20 ms') AT TIME ZONE 'Asia/Shanghai'
        FROM generate_series(1, 100) n RETURNING id),
      held AS (UPDATE sales.stock SET on_hand = on_hand + 100, locked = locked + 100 WHERE warehouse = 1)
      INSERT INTO sales.order_line (order_id, sku_code, warehouse_id, qty) SELECT id, 'TEAPOT', 1, 1 FROM placed
      RETURNING order_id`);

    await Promise.all(orders.map((order) => shop.wakeUp(order)));
    await shop.settled();

    expect(
      await env.sql(`
        SELECT count(*)::int AS closed FROM sales.orders JOIN order_timeout.history ON row_id = orders.id::text
        WHERE status = 4 AND source = 'message' AND closed_at - created_at BETWEEN '30 minutes' AND '32 minutes'
          AND fired_at - (closed_at AT TIME ZONE 'Asia/Shanghai') BETWEEN '0' AND '1 minute'`),
    ).toEqual([{ closed: 100 }]);
    expect(await env.sql('SELECT locked FROM sales.stock WHERE warehouse = 1')).toEqual([{ locked: 7 }]);
    await expectNothingLeftOnSessions(pooler.url, 'America/New_York');
    const config = readExample('jpa-shop/order-timeout.yml');
    expect(await env.cli(['doctor'], { config, env: { DATABASE_URL: pooler.url } })).toMatchObject({
      code: 0,
    });
  });
});

describe('with the bundled shop', () => {
  const env = useEnvironment({ zone: 'Asia/Shanghai' });
  const pooler = usePgbouncer(env);

  test('it stores true instants, and closes only the unpaid order', async () => {
    const shop = await openShop(env, MESSAGES_ONLY, { DATABASE_URL: pooler.url, TZ: 'America/Los_Angeles' });
    const sku = await shop.stock(10);
    const expiresAt = new Date(Date.now() + 3_600_000);
    const paid = await shop.place([{ sku, quantity: 2 }], { expiresAt });
    const unpaid = await shop.place([{ sku, quantity: 3 }], { timeout: '2s' });
    expect(await shop.pay(paid)).toBe('paid');

    expect(await firingOf(env, unpaid)).toMatchObject({ source: 'message' });

    expect([await shop.status(paid), await shop.status(unpaid)]).toEqual(['paid', 'closed']);
    expect(await shop.level(sku)).toEqual({ sku, available: 8, reserved: 0 });
    const [stored] = await env.sql('SELECT * FROM order_timeout.orders WHERE id = $1', [paid]);
    expect(stored.expires_at).toEqual(expiresAt);
    expect(Math.abs(stored.created_at - Date.now())).toBeLessThan(600_000);
    await expectNothingLeftOnSessions(pooler.url, 'Asia/Shanghai');
  });
});

describe('with ?schema= and a namespace', () => {
  const env = useEnvironment();
  const pooler = usePgbouncer(env);

  test("a rule that takes 3 s closes that schema's order, and no other", async () => {
    await env.sql(`
      CREATE TABLE orders (id int PRIMARY KEY, open bool, due_at timestamptz);
      INSERT INTO orders VALUES (1, true, now());
      CREATE SCHEMA staging;
      CREATE TABLE staging.orders (LIKE orders INCLUDING ALL);
      INSERT INTO staging.orders TABLE orders`);
    const close = {
      table: 'orders',
      due: { column: 'due_at' },
      when: 'open',
      set: 'open = false',
      then: ['SELECT pg_sleep(3)::text FROM orders WHERE id = ANY($1) AND NOT open'],
    };
    const config = { namespace: 'staging', rules: { close } };
    const service = await env.serve({ config, env: { DATABASE_URL: `${pooler.url}?schema=staging` } });

    await eventually(async () =>
      expect(await env.sql('SELECT open FROM staging.orders')).toEqual([{ open: false }]),
    );
    expect(await env.sql('SELECT open FROM public.orders')).toEqual([{ open: true }]);
    expect(JSON.stringify(service.logs)).not.toContain('no answer from the database');
    expect(await queryOnce(pooler.url, 'SHOW search_path')).toEqual([{ search_path: '"$user", public' }]);
  });
});

describe('a wrong URL', () => {
  const pooler = usePgbouncer(useEnvironment());
  const url = (parts) => Object.assign(new URL(pooler.url), parts).href;

  test('a database that pgbouncer does not know stops the service', () =>
    expectRefusal(url({ pathname: '/mistyped' }), /no such database: mistyped.*Check its user/s));

  test('so does a wrong password', () =>
    expectRefusal(url({ password: 'not-the-one' }), /authentication failed.*Check its user/s));
});
