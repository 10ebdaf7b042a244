import { inCheckout } from '../../scripts/checkout';
import { run } from '../../scripts/servers';
import {
  eventually,
  firingOf,
  MESSAGES_ONLY,
  openShop,
  OWN_RULE,
  OWN_TABLES,
  startProxy,
  useEnvironment,
} from '../support';

const env = useEnvironment();

test('without its migrations, --no-migrate refuses to start', async () => {
  expect(await env.cli(['serve', '--no-migrate'])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('order-timeout migrate'),
  });
});

test('replicas that start together migrate once, and keep everything in their own schema', async () => {
  const replicas = await Promise.all([env.serve(), env.serve(), env.serve()]);

  expect(
    replicas
      .flatMap(({ logs }) => logs.flatMap(({ applied }) => applied ?? []))
      .filter((name) => name === '0001_initial'),
  ).toHaveLength(1);
  expect(await env.sql(`SELECT DISTINCT schemaname FROM pg_stat_user_tables`)).toEqual([
    { schemaname: 'order_timeout' },
  ]);
  expect(await Promise.all(replicas.map((replica) => replica.stop()))).toEqual([0, 0, 0]);
  expect(JSON.parse((await env.cli(['migrate', '--json'])).stdout)).toEqual({ applied: [] });
});

test('the topology is as the contract says, and comes back when it is deleted', async () => {
  const shop = await openShop(env, { ...MESSAGES_ONLY, timeouts: ['2700s'], shop: { timeout: '90s' } });
  const queue = (name: string) => env.management(`/api/queues/${env.vhost}/order-timeout.${name}`);
  expect((await queue('wait.45m')).arguments).toEqual({
    'x-queue-type': 'quorum',
    'x-message-ttl': 2_700_000,
    'x-dead-letter-exchange': 'order-timeout.expired',
    'x-dead-letter-strategy': 'at-least-once',
    'x-overflow': 'reject-publish',
    'x-delivery-limit': 1_000_000,
  });
  expect(await queue('wait.90s')).toMatchObject({ durable: true });

  await env.channel.deleteQueue('order-timeout.wait.1s');
  await env.channel.deleteQueue('order-timeout.close');
  await env.channel.deleteExchange('order-timeout');

  await eventually(async () => expect(await env.depth('order-timeout.wait.1s')).toBe(0));
  const id = await shop.place(await shop.stock(1), { timeout: '1s' });
  expect(await firingOf(env, id)).toMatchObject({ source: 'message' });
  await shop.stop();
});

test('a wake-up outlives the process, and a stop leaves nothing unacknowledged', async () => {
  const first = await openShop(env);
  const id = await first.place(await first.stock(1), { timeout: '900ms' });
  expect(await first.stop()).toBe(0);
  expect(first.logs.at(-1)).toMatchObject({ level: 'info', msg: 'stopped' });

  const second = await openShop(env);

  expect(await firingOf(env, id)).toMatchObject({ source: 'message' });
  await second.stop();
  expect(await env.depth('order-timeout.close')).toBe(0);
});

test('a stop that cannot finish ends at its deadline', async () => {
  const shop = await openShop(env);
  const sku = await shop.stock(1);
  const id = await shop.place(sku);
  const other = await env.connect();
  await other.query(`BEGIN; SELECT FROM order_timeout.stock FOR UPDATE`);
  const payment = shop.pay(id).catch(() => 'cut off');
  await eventually(async () =>
    expect(
      await env.sql(
        `SELECT FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'`,
      ),
    ).toHaveLength(1),
  );

  expect(await shop.stop()).toBe(1);

  await other.query('ROLLBACK');
  expect([await payment, await shop.status(id)]).toEqual(['cut off', 'pending']);
  expect(shop.output()).toContain('did not stop in time');
});

test('it waits for its dependencies, says which, and logs no password', async () => {
  const [postgres, rabbit] = [await startProxy(env.databaseUrl), await startProxy(env.amqpUrl)];
  postgres.refuse();
  rabbit.refuse();
  const databaseUrl = Object.assign(new URL(postgres.url), {
    password: new URL(postgres.url).password || 'hush-hush',
  });
  const service = await env.serve({
    env: { DATABASE_URL: databaseUrl.href, AMQP_URL: rabbit.url, LOG_LEVEL: 'trace' },
    ready: false,
  });
  const expectReadiness = (status: number, part?: string) =>
    eventually(async () => {
      const degraded = part ? expect.arrayContaining([expect.objectContaining({ part })]) : [];
      expect(await service.request('GET', '/readyz')).toMatchObject({
        status,
        body: { ready: status === 200, degraded },
      });
    });

  await expectReadiness(503, 'postgres');
  expect((await service.request('GET', '/healthz')).status).toBe(200);
  expect(await service.request('GET', '/v1/orders/1')).toMatchObject({
    status: 503,
    body: { code: 'not_started' },
  });
  await postgres.restore();
  await expectReadiness(503, 'rabbitmq consumer');
  await rabbit.restore();
  await expectReadiness(200);
  rabbit.refuse();
  await expectReadiness(200, 'rabbitmq consumer');
  postgres.refuse();
  await expectReadiness(503, 'postgres');
  expect(await service.request('PUT', '/v1/stock/a', { available: 1 })).toMatchObject({
    status: 503,
    body: { code: 'database_unavailable' },
  });

  expect(await service.stop()).toBe(0);
  for (const { password } of [databaseUrl, new URL(rabbit.url)])
    expect(service.output()).not.toContain(`:${password}@`);
  expect(service.output().trim().split('\n')).toHaveLength(service.logs.length);
  await Promise.all([postgres.close(), rabbit.close()]);
});

test('it refuses to start, and says why', async () => {
  await env.sql(`${OWN_TABLES} INSERT INTO order_timeout.orders (id) VALUES ('left pending')`);
  const refusal = async (options) => {
    const { code, stderr } = await env.cli(['serve'], options);
    return `${code} ${stderr}`;
  };

  expect(await refusal({ env: { HOST: '0.0.0.0' } })).toMatch(/^1 .*API_TOKEN/);
  expect(await refusal({ env: { DATABASE_URL: `${env.databaseUrl}_missing` } })).toMatch(
    /^1 DATABASE_URL: .*does not exist/,
  );
  expect(await refusal({ config: { rules: { close: OWN_RULE } } })).toMatch(/^1 shop: .*pending orders/);
});

test('the cap keeps the young heap from growing under a load that makes it grow', async () => {
  const script = `
    const size = () => require('v8').getHeapSpaceStatistics().find((space) => space.space_name === 'new_space').space_size;
    if (process.argv[1] === 'cap') require(${JSON.stringify(inCheckout('dist/cli/cap-heap'))}).capHeap();
    const kept = [];
    for (let index = 0; index < 2e6; index++) kept[index % 1e5] = { index };
    console.log(size())`;
  const sizeWith = async (argument) => Number(await run(process.execPath, ['-e', script, argument]));

  expect(await sizeWith('cap')).toBeLessThan((await sizeWith('none')) / 2);
});
