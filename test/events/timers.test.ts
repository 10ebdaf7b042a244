import {
  eventually,
  firingOf,
  historyOf,
  MESSAGES_ONLY,
  metric,
  SECRET,
  startHttpMock,
  unique,
  useEnvironment,
  useShop,
  watchEvents,
} from '../support';

let receiver;
beforeAll(async () => (receiver = await startHttpMock()));
afterAll(() => receiver.close());

const env = useEnvironment();
const service = useShop(env, () => ({
  ...MESSAGES_ONLY,
  webhooks: [{ url: receiver.url, secret: SECRET, events: ['trial.ended'] }],
}));
let events;
beforeAll(async () => (events = await watchEvents(env)));

const put = (key: string, timer: object) =>
  service.request('PUT', `/v1/timers/${key}`, { event: 'timer.done', ...timer });
const get = (key: string) => service.request('GET', `/v1/timers/${key}`);

test.concurrent('a timer fires as its event and its webhook, with its data to the last digit', async () => {
  const key = unique('timer');
  const data = '{"orderId":9007199254740993,"price":1.10,"note":"\\u0000 \\"é\\""}';
  const body = `{"delay":"1s","event":"trial.ended","data":${data}}`;
  const response = await fetch(`${service.url}/v1/timers/${key}`, {
    method: 'PUT',
    headers: { 'content-type': 'application/json' },
    body,
  });
  expect([response.status, await response.text()]).toEqual([201, expect.stringContaining(`"data":${data}`)]);

  expect(await firingOf(env, key, 'timer.fire')).toMatchObject({ source: 'message' });

  await eventually(() => expect([events.of(key).length, receiver.requests.length]).toEqual([1, 1]));
  expect(events.of(key)[0]).toMatchObject({
    routingKey: 'trial.ended',
    data: { rule: 'timer.fire' },
    text: expect.stringContaining(`"data":${data}`),
  });
  expect(receiver.requests[0].body).toBe(events.of(key)[0].text);
  expect((await get(key)).body).toMatchObject({
    key,
    state: 'fired',
    remainingMs: 0,
    firedAt: expect.any(String),
  });
});

test.concurrent.each([
  ['later', '5s', '6500ms'],
  ['earlier', '1h', '700ms'],
])('moved %s, it fires once, at the last deadline', async (_, first, second) => {
  const key = unique('timer');
  await put(key, { delay: first });
  const moved = await put(key, { delay: second, event: 'timer.moved' });
  expect(moved).toMatchObject({ status: 200, body: { state: 'waiting' } });

  expect(await firingOf(env, key, 'timer.fire')).toMatchObject({
    due_at: new Date(moved.body.dueAt),
    event: 'timer.moved',
    source: 'message',
  });
  expect(await historyOf(env, key)).toHaveLength(1);
});

test.concurrent('a cancelled timer never fires, and its wake-up is counted and not parked', async () => {
  const key = unique('timer');
  await put(key, { delay: '5s' });

  expect((await service.request('DELETE', `/v1/timers/${key}`)).status).toBe(204);

  await eventually(async () => expect(await metric(service, 'wake_ups_total', 'deleted')).toBe(1));
  expect(await historyOf(env, key)).toEqual([]);
  expect(await env.depth('order-timeout.parked')).toBe(0);
  expect(await get(key)).toMatchObject({ status: 404, body: { code: 'timer_not_found' } });
  expect((await service.request('DELETE', `/v1/timers/${key}`)).status).toBe(404);
});

test.concurrent('the same PUT again does not fire it twice, and a new deadline does', async () => {
  const key = unique('timer');
  const dueAt = '2020-01-01T00:00:00.001Z';
  await put(key, { dueAt });
  await firingOf(env, key, 'timer.fire');

  expect((await put(key, { dueAt })).body.state).toBe('fired');
  await put(key, { delay: '10ms' });

  await eventually(async () => expect(await historyOf(env, key)).toHaveLength(2));
});

test.concurrent(
  'a delay counts from each request, so the same one after the firing starts the timer again',
  async () => {
    const key = unique('timer');
    await put(key, { delay: '10ms' });
    await firingOf(env, key, 'timer.fire');

    await put(key, { delay: '10ms' });

    await eventually(async () => expect(await historyOf(env, key)).toHaveLength(2));
  },
);

test.concurrent('timers of different events in one batch each keep their own', async () => {
  const dueAt = new Date(Date.now() + 1500);
  const keys = ['a', 'b', 'c', 'a'].map(unique);

  await Promise.all(keys.map((key) => put(key, { dueAt, event: `kind.${key[0]}`, data: key })));

  for (const key of keys)
    await eventually(() =>
      expect(events.of(key)).toMatchObject([{ type: `kind.${key[0]}`, data: { data: key } }]),
    );
});

test.each([
  [{}, /either delay or dueAt/],
  [{ delay: '1s', dueAt: '2030-01-01T00:00:00Z' }, /either delay or dueAt/],
  [{ delay: '15' }, /^delay: /],
  [{ delay: '1s', event: undefined }, /^event: /],
  [{ delay: '1s', event: 'order.#' }, /^event: .*wildcard/],
  [{ delay: '1s', data: 'x'.repeat(65_535) }, /^data: .*65536 bytes/],
])('a bad timer is refused: %#', async (timer, detail) => {
  expect(await put('bad', timer)).toMatchObject({
    status: 400,
    body: { detail: expect.stringMatching(detail) },
  });
  expect((await get('bad')).status).toBe(404);
});
