import { parseSettings } from '../../src/config/load-settings';
import { createService } from '../../src';
import {
  bulkOrders,
  eventually,
  firingOf,
  OWN_RULE,
  OWN_TABLES,
  ownTables,
  SECRET,
  startHttpMock,
  useEnvironment,
} from '../support';

const env = useEnvironment();
const shop = ownTables(env);
let service, receiver, config;
const cli = (...args: string[]) => env.cli(args, { config, env: { AMQP_URL: undefined } });
const subjects = () => receiver.requests.map(({ body }) => JSON.parse(body).subject);

beforeAll(async () => {
  await env.sql(OWN_TABLES);
  receiver = await startHttpMock();
  const webhooks = [{ name: 'erp', url: receiver.url, secret: SECRET }];
  config = { broker: 'off', sweep: '200ms', webhooks, rules: { close: OWN_RULE } };
  service = await env.serve({ config, env: { AMQP_URL: undefined } });
});
afterAll(() => receiver.close());

test('the sweep fires rules and timers, and their events reach only the webhook', async () => {
  await env.sql(bulkOrders(1, 20));
  await service.request('PUT', '/v1/timers/t-1', { delay: '100ms', event: 'timer.fired' });

  await eventually(() => expect(new Set(subjects()).size).toBe(21));

  expect(await shop.stock('bulk')).toEqual([{ locked: 0, available: 20 }]);
  expect(await env.sql('SELECT FROM order_timeout.outbox')).toEqual([]);
  const { body } = await service.request('GET', '/v1/explain?id=1');
  expect(body.history).toMatchObject([{ source: 'sweep', event: { relay: 'broker_off' } }]);
});

test('no report takes the missing broker for a fault', async () => {
  expect((await service.request('GET', '/readyz')).body).toEqual({ ready: true, degraded: [] });
  expect((await service.request('GET', '/v1/status')).body).toMatchObject({
    onTime: true,
    problems: [],
    broker: { off: true, error: null, queues: [] },
  });
  expect((await service.request('GET', '/v1/parked')).body).toEqual({ total: 0, messages: [] });
  const metrics = await (await fetch(`${service.url}/metrics`)).text();
  expect(metrics).toMatch(/^order_timeout_broker_off 1$/m);
  expect(metrics).not.toMatch(/^order_timeout_(consuming |connection_up.*rabbitmq|queue_messages\{)/m);

  const [status, doctor, parked] = await Promise.all([cli('status'), cli('doctor'), cli('parked', 'list')]);
  expect(status).toMatchObject({ code: 0, stdout: expect.stringContaining('The broker is off') });
  expect(status.stdout).not.toContain('RabbitMQ');
  expect(doctor).toMatchObject({ code: 0, stdout: expect.stringMatching(/^ok +broker: it is off/m) });
  expect(parked).toMatchObject({ code: 0, stdout: expect.stringContaining('0 messages are parked') });
});

test('a failed row can be retried, and what needs a queue is refused', async () => {
  await env.sql(`ALTER TABLE sales.orders ADD CONSTRAINT kept CHECK (status = 0 OR note IS NULL)`);
  const id = await shop.order({ note: 'keep' });
  await eventually(async () => {
    const held = `UPDATE order_timeout.holds SET until = now() + '1h' WHERE row_id = $1 AND attempts > 1 RETURNING 1`;
    return (await env.sql(held, [id])).length === 1;
  });
  await env.sql('ALTER TABLE sales.orders DROP CONSTRAINT kept');

  const [rows, events, replay] = await Promise.all([
    cli('retry', 'rows'),
    cli('retry', 'events'),
    cli('parked', 'replay'),
  ]);

  expect(rows.code).toBe(0);
  await firingOf(env, id, 'close');
  for (const refusal of [events, replay])
    expect(refusal).toMatchObject({ code: 1, stderr: expect.stringContaining('"broker: off"') });
});

test('status says so when no replica runs', async () => {
  await service.stop();
  expect(await cli('status')).toMatchObject({
    code: 1,
    stdout: expect.stringContaining('no replica is running'),
  });
});

test('the library schedules without a broker, and connects to none that it is given', async () => {
  await service.stop();
  const logger = { info: jest.fn(), warn: jest.fn(), error: jest.fn() };
  const settings = { ...config, webhooks: [] };
  const library = createService({ databaseUrl: env.databaseUrl, amqpUrl: env.amqpUrl, settings, logger });
  await library.start();
  try {
    const id = await shop.order();
    await Promise.all([library.schedule(id, { timeout: '30m' }), library.scheduleMany([id])]);
    await expect(library.schedule('')).rejects.toThrow(/orderId/);
    await firingOf(env, id, 'close');
  } finally {
    await library.stop();
  }
  expect(logger.warn).toHaveBeenCalledWith(expect.stringContaining('no webhook takes "order.closed"'));
  await expect(env.depth('order-timeout.close')).rejects.toThrow(/NOT.FOUND/);
});

test('it is refused together with "sweep: off"', () => {
  expect(() => parseSettings('broker: off\nsweep: off')).toThrow(/sweep: .*nothing would fire/);
});
