import { readFileSync } from 'node:fs';
import { inCheckout } from '../../scripts/checkout';
import { eventually, MESSAGES_ONLY, sleep, startProxy, useEnvironment } from '../support';

const env = useEnvironment();
let postgres, rabbit, service;

beforeAll(async () => {
  [postgres, rabbit] = await Promise.all([startProxy(env.databaseUrl), startProxy(env.amqpUrl)]);
  service = await env.serve({
    config: MESSAGES_ONLY,
    env: { DATABASE_URL: postgres.url, AMQP_URL: rabbit.url },
  });
});
afterAll(async () => {
  await service?.stop();
  await Promise.all([postgres.close(), rabbit.close()]);
});

async function scrape() {
  const { status, body } = await service.request('GET', '/metrics');
  expect(status).toBe(200);
  return body;
}

test('gauges are read on a scrape, and at no other time', async () => {
  let reads = 0;
  postgres.intercept((chunk) => (reads += Number(chunk.includes('ot_overdue'))));
  await scrape();
  const afterScrape = reads;

  await sleep(1500);

  expect(afterScrape).toBeGreaterThan(0);
  expect(reads).toBe(afterScrape);
});

test('the alert rules use only metrics that exist, and the manual lists every metric', async () => {
  const text = await scrape();
  const alerts = readFileSync(inCheckout('prometheus/alerts.yml'), 'utf8');
  const manual = readFileSync(inCheckout('docs/operating.md'), 'utf8');

  // A metric that no rule here uses has only its heading.
  for (const name of alerts.match(/order_timeout_\w+/g))
    expect(text).toMatch(new RegExp(`^(# TYPE )?${name}[{ ]`, 'm'));
  for (const name of text.match(/(?<=# TYPE order_timeout_)\w+/g)) expect(manual).toContain(`\`${name}\``);
});

test('while Postgres is silent, it answers without the figures that it cannot know', async () => {
  postgres.blackhole();

  const text = await scrape();

  await postgres.restore();
  expect(text).toContain('order_timeout_connection_up{to="postgres"} 0');
  expect(text).toContain('order_timeout_parked_messages{store="queue"} 0');
  expect(text).toMatch(/^order_timeout_firings_total/m);
  expect(text).not.toMatch(/^order_timeout_(paused|oldest_overdue_seconds)/m);
  await eventually(async () =>
    expect(await scrape()).toContain('oldest_overdue_seconds{rule="shop.close"} 0'),
  );
});

test('a link that is lost at the end of a count does not stop later counts', async () => {
  const channelClose = Buffer.from([0, 20, 0, 40]);
  const lastQueue = 'order-timeout.parked';
  let counted = false;
  rabbit.intercept((chunk, from, link) => {
    if (from !== 'client') return;
    if (counted && chunk.includes(channelClose)) link.reset();
    counted = chunk.includes(lastQueue);
  });
  await scrape();
  rabbit.intercept();

  await eventually(async () => expect(await scrape()).toContain('parked_messages{store="queue"} 0'));
});

test('while RabbitMQ is down, the metrics and status answer, and say so', async () => {
  rabbit.refuse();

  await eventually(async () => {
    const text = await scrape();
    expect(text).toMatch(/postgres"} 1\n.*rabbitmq_consumer"} 0\n.*rabbitmq_publisher"} 0\n/);
    expect(text).toContain('order_timeout_consuming 0');
    expect(text).not.toMatch(/^order_timeout_queue_messages/m);
  });
  const { code, stdout } = await env.cli(['status'], { env: { AMQP_URL: rabbit.url } });
  expect({ code, stdout }).toEqual({
    code: 1,
    stdout: expect.stringMatching(/RabbitMQ does not answer[^]*shop\.close/),
  });
  expect((await service.request('GET', '/v1/status')).body.problems).toMatchObject([
    { code: 'broker_unreachable' },
  ]);
  expect((await service.request('GET', '/v1/parked')).body).toMatchObject({
    status: 503,
    code: 'broker_unavailable',
  });
});
