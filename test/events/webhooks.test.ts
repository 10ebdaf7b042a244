import { Webhook } from 'standardwebhooks';
import {
  eventually,
  firingOf,
  historyOf,
  MESSAGES_ONLY,
  SECRET,
  startHttpMock,
  useEnvironment,
  useShop,
} from '../support';

let server;
let flakyStatus = 500;
beforeAll(async () => {
  server = await startHttpMock(({ path }) => {
    if (path === '/dead') return new Promise(() => {});
    return { status: path === '/flaky' ? flakyStatus : 204 };
  });
});
afterAll(() => server.close());

const env = useEnvironment();
const shop = useShop(env, () => ({
  ...MESSAGES_ONLY,
  retention: '5s',
  webhooks: [
    { name: 'dead', url: `${server.url}/dead`, secret: SECRET, events: ['order.closed'] },
    { name: 'all', url: `${server.url}/all?key=hidden`, secret: SECRET },
    { name: 'flaky', url: `${server.url}/flaky`, secret: SECRET, events: ['order.cancelled'] },
  ],
}));

const sent = (path: string, id: string) =>
  server.requests.filter(
    (request) => request.path.startsWith(path) && JSON.parse(request.body).subject === id,
  );
const deliveryOf = async (id: string, webhook: string) => {
  const text = `SELECT d.* FROM order_timeout.deliveries d JOIN order_timeout.history ON id = history_id
                WHERE row_id = $1 AND webhook = $2`;
  return (await env.sql(text, [id, webhook]))[0];
};
async function cancelledOrder() {
  const id = await shop.place(await shop.stock(1));
  await shop.request('POST', `/v1/orders/${id}/cancel`);
  return id;
}

test('each endpoint gets the events that it asks for, signed, and a dead one holds up nothing', async () => {
  const sku = await shop.stock(40);
  const ids = await shop.placeMany(40, sku, { timeout: '0s' });

  await eventually(() => expect(ids.flatMap((id) => sent('/all', id))).toHaveLength(40));

  const firing = await firingOf(env, ids[0]);
  const [{ body, headers }] = sent('/all', ids[0]);
  expect(new Webhook(SECRET).verify(body, headers)).toMatchObject({
    id: firing.event_id,
    type: 'order.closed',
  });
  expect(headers).toMatchObject({
    'webhook-id': firing.event_id,
  });
  expect(sent('/flaky', ids[0])).toEqual([]);
  await eventually(async () => {
    const reasons = await env.sql(`SELECT reason FROM order_timeout.deliveries WHERE webhook = 'dead'`);
    expect(reasons).toContainEqual({ reason: 'the endpoint gave no answer within 10000 ms' });
  }, 40_000);
  expect(shop.output()).not.toMatch(/hidden|whsec_/);
});

test('a failing endpoint is retried under one id, and the event is kept past the retention until it is taken', async () => {
  const id = await cancelledOrder();
  await eventually(() => expect(sent('/flaky', id).length).toBeGreaterThanOrEqual(4), 40_000);
  expect(await historyOf(env, id)).toHaveLength(1);
  await eventually(async () =>
    expect(await deliveryOf(id, 'flaky')).toMatchObject({ attempts: 4, reason: 'the endpoint answered 500' }),
  );

  flakyStatus = 200;
  await env.sql(`UPDATE order_timeout.deliveries SET retry_at = now() WHERE webhook = 'flaky'`);

  await eventually(async () => expect(await historyOf(env, id)).toEqual([]));
  expect(sent('/flaky', id)).toHaveLength(5);
  expect(new Set(sent('/flaky', id).map(({ headers }) => headers['webhook-id'])).size).toBe(1);
});

test('after the last attempt, a delivery has failed', async () => {
  // Dated ahead, so that the short retention does not take them while we look.
  const keep = (id: string) =>
    env.sql(`UPDATE order_timeout.history SET fired_at = now() + interval '1 hour' WHERE row_id = $1`, [id]);
  flakyStatus = 500;
  const [exhausted, other] = [await cancelledOrder(), await cancelledOrder()];
  await Promise.all([keep(exhausted), keep(other)]);
  await eventually(async () => {
    const { history_id } = await deliveryOf(exhausted, 'flaky');
    await env.sql(
      'UPDATE order_timeout.deliveries SET attempts = 13 WHERE history_id = $1 AND attempts < 13',
      [history_id],
    );
    expect(await deliveryOf(exhausted, 'flaky')).toMatchObject({ retry_at: null });
  });
  expect((await deliveryOf(other, 'flaky')).retry_at).not.toBeNull();
});
