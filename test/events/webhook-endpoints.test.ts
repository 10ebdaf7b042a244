import { HTTP } from 'cloudevents';
import { Webhook } from 'standardwebhooks';
import { eventually, SECRET, sleep, startHttpMock, useEnvironment } from '../support';

const NEW_SECRET = `whsec_${Buffer.alloc(32, 'new').toString('base64')}`;
const NAMES = ['hanging', 'limited', 'gone', 'dead', 'sdk', 'rotating'];
const answers: Record<string, (subject: string) => unknown> = {};
const env = useEnvironment();
let server, config, service;

beforeAll(async () => {
  server = await startHttpMock(({ path, body }) => answers[path.slice(1)]?.(JSON.parse(body).subject));
  const own = {
    sdk: { contentType: 'application/cloudevents+json' },
    rotating: { secret: [NEW_SECRET, SECRET] },
  };
  config = {
    webhooks: NAMES.map((name) => ({
      name,
      url: `${server.url}/${name}`,
      secret: SECRET,
      events: [name],
      ...own[name],
    })),
  };
  service = await env.serve({ config });
});
afterAll(() => server.close());

/** Raises the events with these numbers as subjects, which only the webhook of that name wants. */
const raise = (name: string, first: number, last = first) =>
  env.sql(
    `INSERT INTO order_timeout.timers (key, due_at, event) SELECT $1 || n, now(), $1 FROM generate_series($2::int, $3) n`,
    [name, first, last],
  );
const sent = (name: string) => server.requests.filter(({ path }) => path === `/${name}`);
const subjects = (name: string) => new Set(sent(name).map(({ body }) => JSON.parse(body).subject));
const deliveries = (name: string) =>
  env.sql(
    `SELECT attempts, extract(epoch FROM retry_at - now())::float8 AS "waitS" FROM order_timeout.deliveries WHERE webhook = $1`,
    [name],
  );
const retry = (name: string) => env.cli(['retry', 'webhooks', name], { config });

test('events on which the endpoint hangs do not hold up the others', async () => {
  let mostHanging = 0;
  const hanging = new Set();
  answers.hanging = (subject) => {
    if (Number(subject.replace('hanging', '')) % 20 !== 0) return undefined;
    mostHanging = Math.max(mostHanging, hanging.add(subject).size);
    setTimeout(() => hanging.delete(subject), 10_000).unref();
    return new Promise(() => {});
  };

  await raise('hanging', 1, 1000);

  await eventually(() => expect(subjects('hanging').size).toBe(1000), 60_000);
  // With only its 16 slots, the endpoint would have waited out a time-out for every 16 of the 50.
  expect(mostHanging).toBeGreaterThan(16);
  await eventually(async () => expect(await deliveries('hanging')).toHaveLength(50));
  await env.sql(`DELETE FROM order_timeout.deliveries WHERE webhook = 'hanging'`);
});

test('Retry-After holds back every event for that long, and an operator can end it', async () => {
  answers.limited = () => ({ status: 429, headers: { 'retry-after': '120' } });
  await raise('limited', 1);
  await eventually(async () => expect(await deliveries('limited')).toMatchObject([{ attempts: 1 }]));
  await raise('limited', 2);
  await eventually(async () => expect(await deliveries('limited')).toHaveLength(2));
  await sleep(1500);

  expect(sent('limited')).toHaveLength(1);
  const { waitS } = (await deliveries('limited')).find(({ attempts }) => attempts === 1);
  expect(waitS).toBeGreaterThan(90);
  expect(waitS).toBeLessThan(145);

  delete answers.limited;
  await retry('limited');
  await eventually(async () => expect(await deliveries('limited')).toEqual([]));
  expect(sent('limited')).toHaveLength(3);
});

test('after a 410 the endpoint rests until someone retries it, and nothing is lost', async () => {
  answers.gone = () => ({ status: 410 });
  await raise('gone', 1);
  await eventually(async () => expect(await deliveries('gone')).toMatchObject([{ attempts: 1 }]));
  await raise('gone', 2, 3);
  await eventually(async () => expect(await deliveries('gone')).toHaveLength(3));

  const status = JSON.parse((await env.cli(['status', '--json'], { config })).stdout);
  expect(status.problems).toContainEqual(
    expect.objectContaining({ code: 'webhook_failed', subject: 'gone', detail: 'the endpoint answered 410' }),
  );
  expect(sent('gone')).toHaveLength(1);
  // Only a delivery without a time is pruned.
  expect((await deliveries('gone')).map(({ waitS }) => waitS)).not.toContain(null);

  delete answers.gone;
  expect((await retry('gone')).stdout).toContain('3 deliveries');
  await eventually(async () => expect(await deliveries('gone')).toEqual([]));
  expect(subjects('gone').size).toBe(3);
});

test('a dead endpoint is probed, and gets everything once it is back', async () => {
  answers.dead = () => ({ status: 503 });
  await raise('dead', 1, 400);
  await eventually(() => expect(sent('dead').length).toBeGreaterThan(60));
  await sleep(1000);
  expect(sent('dead').length).toBeLessThan(150);

  delete answers.dead;
  await eventually(async () => expect(await deliveries('dead')).toEqual([]), 60_000);
  expect(subjects('dead').size).toBe(400);
});

test('the CloudEvents SDK reads an event that is sent with its content type', async () => {
  await raise('sdk', 1);
  const [request] = await eventually(() => sent('sdk').length > 0 && sent('sdk'));

  expect(HTTP.toEvent(request)).toMatchObject({ type: 'sdk', subject: 'sdk1', data: { rule: 'timer.fire' } });
});

test('with two secrets, a receiver that knows either one accepts the event', async () => {
  await raise('rotating', 1);
  const [{ body, headers }] = await eventually(() => sent('rotating').length > 0 && sent('rotating'));

  for (const secret of [NEW_SECRET, SECRET])
    expect(new Webhook(secret).verify(body, headers)).toMatchObject({ type: 'rotating' });
  expect(headers['content-type']).toBe('application/json');
  expect(service.output()).not.toContain('whsec_');
});
