import { startRabbit } from '../../../scripts/servers';
import { eventually, metric, sleep } from '../../support';
import {
  expectDepth,
  expectNoSpinning,
  expectReadiness,
  openShop,
  PATIENCE_MS,
  QUEUES_ONLY,
  serveThroughProxies,
  useProxiedEnvironment,
} from './shop';

const BROKER = /broker|rabbit/i;
const env = useProxiedEnvironment();

test('the link is cut during a slow batch: no stale acknowledgement, one release', async () => {
  const shop = await openShop(env, { config: QUEUES_ONLY });
  await shop.place(30, '1h');
  await env.sql('UPDATE order_timeout.orders SET expires_at = now()');
  const wakeUp = (from, to) =>
    Promise.all(
      Array.from({ length: to - from }, (_, index) => env.publish({ orderId: `order-${from + index}` })),
    );
  const blocker = await env.connect();
  await blocker.query('BEGIN; LOCK order_timeout.stock');
  await wakeUp(0, 10);
  await eventually(async () => {
    const waiting = await env.sql(
      `SELECT FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'`,
    );
    return waiting.length > 0;
  });

  // The new channel numbers its deliveries from 1 again, so a stale acknowledgement would be refused, or land on one of these.
  const fromBroker = [];
  env.brokerProxy.intercept((chunk, from) => from === 'server' && fromBroker.push(chunk));
  env.brokerProxy.reset();
  await wakeUp(10, 30);
  await blocker.query('COMMIT');

  expect(await shop.expectAllClosed()).toEqual(['message']);
  await expectReadiness(shop.service, 200);
  expect(Buffer.concat(fromBroker).includes('unknown delivery tag')).toBe(false);
  // A wake-up whose row was busy stays in hand for up to a second at a time, and a stop would hand it back.
  await eventually(async () => {
    const before = await metric(shop.service, 'wake_ups_total');
    await sleep(3000);
    return (await metric(shop.service, 'wake_ups_total')) === before;
  }, PATIENCE_MS);
  expect(await shop.service.stop()).toBe(0);
  await expectDepth(env, 'close', 0);
});

test('a memory alarm: placing answers promptly, and closing goes on', async () => {
  // An alarm stops every vhost, so this needs a broker of its own.
  const broker = await startRabbit();
  try {
    const shop = await openShop(env, { env: { AMQP_URL: broker.url } });
    await shop.place(20, '5s');
    await broker.ctl('set_vm_memory_high_watermark', '0.0000001');

    // Well under the time for which a publish would be awaited.
    expect(await shop.place(100, '1s')).toBeLessThan(5000);
    await shop.expectAllClosed();
    await expectReadiness(shop.service, 200, /memory/);
    await expectNoSpinning(shop.service);

    await broker.ctl('set_vm_memory_high_watermark', '0.4');
    await expectReadiness(shop.service, 200);
  } finally {
    await broker.kill();
  }
});

test('with the sweep off it is not ready while the broker is down', async () => {
  const shop = await openShop(env, { config: QUEUES_ONLY });
  env.brokerProxy.blackhole();
  await expectReadiness(shop.service, 503, BROKER);
  await expectNoSpinning(shop.service);
  await env.brokerProxy.restore();
  await expectReadiness(shop.service, 200);
});

test.each(['refuse', 'blackhole'])(
  'started while the broker is out of reach (%s), it waits for it',
  async (outage) => {
    env.brokerProxy[outage]();
    const service = await serveThroughProxies(env, { ready: false });
    await expectReadiness(service, 503, BROKER);
    await env.brokerProxy.restore();
    await expectReadiness(service, 200);
  },
);
