import { loseCommitReply } from '../inject/links';
import {
  expectDepth,
  expectNoSpinning,
  expectReadiness,
  openShop,
  QUEUES_ONLY,
  serveThroughProxies,
  useProxiedEnvironment,
} from './shop';

const POSTGRES = /postgres|database/i;
/** The longest budget is the minute for which a wake-up looks for its row. */
const LONGER_THAN_ANY_BUDGET_MS = 75_000;
const env = useProxiedEnvironment();

test('Postgres is down for longer than any retry budget: nothing is dropped or parked', async () => {
  const shop = await openShop(env, { config: QUEUES_ONLY });
  await shop.place(50, '5s');
  env.postgresProxy.refuse();
  await expectReadiness(shop.service, 503, POSTGRES);
  const order = { items: [{ sku: 'tea', quantity: 1 }] };
  expect((await shop.service.request('POST', '/v1/orders', order)).status).toBe(503);
  await expectNoSpinning(shop.service, { durationMs: LONGER_THAN_ANY_BUDGET_MS });

  await env.postgresProxy.restore();
  expect(await shop.expectAllClosed()).toEqual(['message']);
  await expectReadiness(shop.service, 200);
  await expectDepth(env, 'parked', 0);
  expect(await env.sql('SELECT * FROM order_timeout.parked_messages')).toEqual([]);
});

test('the reply to a COMMIT is lost: one release', async () => {
  const shop = await openShop(env, { config: QUEUES_ONLY });
  await Promise.all([loseCommitReply(env.postgresProxy), shop.place(20, '2s')]);
  expect(await shop.expectAllClosed()).toEqual(['message']);
  await expectDepth(env, 'close', 0);
});

test('it is not ready while the links to Postgres are half-open', async () => {
  const shop = await openShop(env, { config: QUEUES_ONLY });
  await shop.place(20, '2s');
  env.postgresProxy.blackhole();
  await expectReadiness(shop.service, 503, POSTGRES);
  await env.postgresProxy.restore();
  expect(await shop.expectAllClosed()).toEqual(['message']);
});

test.each(['refuse', 'blackhole'])(
  'started while Postgres is out of reach (%s), it waits, and stops when asked',
  async (outage) => {
    env.postgresProxy[outage]();
    const [stopped, waiting] = await Promise.all(
      [1, 2].map(() => serveThroughProxies(env, { ready: false })),
    );
    await expectReadiness(waiting, 503, POSTGRES);
    expect(await stopped.stop()).toBe(0);
    await env.postgresProxy.restore();
    await expectReadiness(waiting, 200);
  },
);
