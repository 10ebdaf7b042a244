import { eventually } from '../../support';
import {
  expectNoSpinning,
  expectReadiness,
  openShop,
  PATIENCE_MS,
  QUEUES_ONLY,
  serveThroughProxies,
  useProxiedEnvironment,
} from './shop';

const env = useProxiedEnvironment();

test.each(['deleteQueue', 'purgeQueue'])(
  '%s on a wait queue with 100 orders: all close, and it is there again',
  async (action) => {
    const shop = await openShop(env);
    await shop.place(100, '1h');
    await shop.publishAll('1h');
    const { messageCount } = await env.channel[action]('order-timeout.wait.1h');
    expect(messageCount).toBeGreaterThanOrEqual(100);
    await env.sql(`UPDATE order_timeout.orders SET expires_at = now()`);

    expect(await shop.expectAllClosed()).toEqual(['sweep']);
    await eventually(() =>
      env.management(`bindings/${env.vhost}/e/order-timeout/q/order-timeout.wait.1h/1h`),
    );
    await shop.publishAll('1h');
    expect(await env.depth('order-timeout.wait.1h')).toBeGreaterThanOrEqual(100);
  },
);

test('the close queue is deleted while connected: consuming resumes by itself', async () => {
  const shop = await openShop(env, { config: QUEUES_ONLY });
  await shop.place(20, '5s');
  await env.channel.deleteQueue('order-timeout.close');

  expect(await shop.expectAllClosed()).toEqual(['message']);
  await expectReadiness(shop.service, 200);
});

test('no configure permission: never ready, and the log names the permission', async () => {
  const grant = (configure) =>
    env.management(`permissions/${env.vhost}/${new URL(env.amqpUrl).username}`, {
      method: 'PUT',
      body: { configure, write: '.*', read: '.*' },
    });
  await grant('');
  const service = await serveThroughProxies(env, { ready: false });

  await expectReadiness(service, 503, /configure/);
  expect(service.output()).toMatch(/configure.* permission/);
  await expectNoSpinning(service);
  await expectReadiness(service, 503, /configure/);

  await grant('.*');
  env.brokerProxy.reset();
  await expectReadiness(service, 200);
});

test('a queue of ours with other arguments is named, and keeps its messages', async () => {
  await env.channel.assertQueue('order-timeout.wait.30m', { durable: true });
  env.channel.sendToQueue('order-timeout.wait.30m', Buffer.from('theirs'), { persistent: true });
  await env.channel.waitForConfirms();
  const service = await serveThroughProxies(env, { ready: false });

  await expectReadiness(service, 503, /order-timeout\.wait\.30m/);
  expect(service.output()).toContain('order-timeout.wait.30m');
  await expectNoSpinning(service);
  expect(await env.depth('order-timeout.wait.30m')).toBe(1);

  await env.channel.deleteQueue('order-timeout.wait.30m');
  await expectReadiness(service, 200);
});

test('a broad TTL policy fires messages early: nothing closes early, and doctor names the policy', async () => {
  const shop = await openShop(env, { config: QUEUES_ONLY });
  await env.management(`policies/${env.vhost}/expire-everything`, {
    method: 'PUT',
    body: { pattern: '.*', 'apply-to': 'queues', definition: { 'message-ttl': 500 } },
  });
  await eventually(async () => {
    const queue = await env.management(`queues/${env.vhost}/order-timeout.wait.10s`);
    expect(queue.policy).toBe('expire-everything');
  }, PATIENCE_MS);
  await shop.place(20, '10s');
  // It has real work here: each wake-up comes back twice a second.
  await expectNoSpinning(shop.service, { shareOfCore: 0.5 });

  expect(await shop.expectAllClosed()).toEqual(['message']);
  const doctor = await env.cli(['doctor'], { env: { AMQP_MANAGEMENT_URL: env.managementUrl } });
  expect(doctor).toMatchObject({ stdout: expect.stringContaining('expire-everything') });
});
