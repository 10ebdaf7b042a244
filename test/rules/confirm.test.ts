import { Webhook } from 'standardwebhooks';
import {
  eventually,
  firingOf,
  MESSAGES_ONLY,
  openShop,
  SECRET,
  sleep,
  startHttpMock,
  unique,
  useEnvironment,
  useShop,
} from '../support';

const answers = new Map<string, () => unknown>();
const decide = (decision: string) => () => ({ body: { decision } });
let gateway;
beforeAll(async () => {
  gateway = await startHttpMock(({ body }) => answers.get(JSON.parse(body).id)?.());
});
afterAll(() => gateway.close());

const config = () => ({
  ...MESSAGES_ONLY,
  shop: { confirm: { url: `${gateway.url}/may-close`, secret: SECRET } },
});
const env = useEnvironment();
const shop = useShop(env, config);

const questionsAbout = (id: string) => gateway.requests.filter(({ body }) => JSON.parse(body).id === id);
const stateOf = async (id: string) => (await shop.request('GET', `/v1/rules/shop.close/${id}`)).body.state;

async function dueOrder(answer: () => unknown) {
  const id = unique('order');
  answers.set(id, answer);
  return shop.place(await shop.stock(1), { id, timeout: '0s' });
}

test.concurrent('"proceed" closes the order, after one signed question', async () => {
  const id = await dueOrder(decide('proceed'));

  const firing = await firingOf(env, id);

  expect(firing.source).toBe('message');
  const questions = questionsAbout(id).map(({ body, headers }) => new Webhook(SECRET).verify(body, headers));
  expect(questions).toEqual([{ rule: 'shop.close', id, dueAt: firing.due_at.toISOString() }]);
});

test.concurrent(
  'an order that the gateway knows is paid stays open, and takes its payment later',
  async () => {
    const id = await dueOrder(decide('skip'));
    await eventually(async () => expect(await stateOf(id)).toBe('skipped'));
    await env.publish({ orderId: id });
    await sleep(1500);

    expect(questionsAbout(id)).toHaveLength(1);
    expect(await shop.pay(id)).toBe('paid');
  },
);

test.concurrent('"skip" holds only until the deadline changes', async () => {
  const id = await dueOrder(decide('skip'));
  await eventually(async () => expect(await stateOf(id)).toBe('skipped'));
  answers.set(id, decide('proceed'));

  await shop.request('PATCH', `/v1/orders/${id}`, { timeout: '1s' });

  expect(await firingOf(env, id)).toMatchObject({ source: 'message' });
});

test.concurrent.each([
  ['503', () => ({ status: 503, body: { decision: 'proceed' } })],
  ['"retry"', decide('retry')],
  ['an unknown decision', decide('yes')],
  ['an empty 200', () => ({})],
  ['a redirect', () => ({ status: 307, headers: { location: '/elsewhere' } })],
  ['silence', () => new Promise(() => {})],
])('%s leaves the order blocked, and it is asked again', async (_, answer) => {
  const id = await dueOrder(answer);

  await eventually(() => expect(questionsAbout(id).length).toBeGreaterThanOrEqual(2), 40_000);

  expect([await stateOf(id), await shop.status(id)]).toEqual(['blocked', 'pending']);
  expect(questionsAbout(id).map(({ path }) => path)).not.toContain('/elsewhere');
  answers.set(id, decide('proceed'));
  await firingOf(env, id, 'shop.close', 40_000);
});

test.concurrent('no lock is held and no read waits while the gateway thinks, so a payment wins', async () => {
  let answer;
  const answered = new Promise((resolve) => (answer = resolve));
  const id = await dueOrder(() => answered);
  await eventually(() => expect(questionsAbout(id)).toHaveLength(1));

  await env.sql('SELECT FROM order_timeout.orders WHERE id = $1 FOR UPDATE NOWAIT', [id]);
  expect((await shop.request('GET', `/v1/orders/${id}`)).body.status).toBe('pending');
  expect(await shop.pay(id)).toBe('paid');
  answer({ body: { decision: 'proceed' } });

  await sleep(1000);
  expect(await shop.status(id)).toBe('paid');
});

test.concurrent('a "proceed" counts neither for another deadline nor once it is stale', async () => {
  const ids = [
    await shop.place(await shop.stock(1)),
    await shop.place(await shop.stock(1)),
    await shop.place(await shop.stock(1)),
  ];
  await shop.backDate(ids);
  const proceed = (id: string, shift: number, lasts: string) =>
    env.sql(
      `INSERT INTO order_timeout.holds (rule, row_id, due_value, state, until)
       SELECT 'shop.close', id, extract(epoch FROM expires_at) + $2, 'confirmed', now() + $3::interval
       FROM order_timeout.orders WHERE id = $1`,
      [id, shift, lasts],
    );
  await Promise.all([
    proceed(ids[0], 1, '1 hour'),
    proceed(ids[1], 0, '-1 second'),
    proceed(ids[2], 0, '1 hour'),
  ]);

  expect(await Promise.all(ids.map(stateOf))).toEqual(['blocked', 'blocked', 'fired']);
});

describe('with the sweep alone', () => {
  const other = useEnvironment();

  test('at most 16 questions are open at once', async () => {
    const swept = await openShop(other, { ...config(), sweep: '300ms' });
    const sku = await swept.stock(80);
    const ids = await swept.placeMany(80, sku);
    let [open, most] = [0, 0];
    for (const id of ids) {
      answers.set(id, async () => {
        most = Math.max(most, ++open);
        await sleep(300);
        open--;
        return { body: { decision: 'proceed' } };
      });
    }

    await swept.backDate(ids);

    await eventually(async () => expect(await swept.level(sku)).toMatchObject({ available: 80 }), 60_000);
    expect(most).toBeGreaterThan(1);
    expect(most).toBeLessThanOrEqual(16);
    expect(await firingOf(other, ids[0])).toMatchObject({ source: 'sweep' });
  });
});
