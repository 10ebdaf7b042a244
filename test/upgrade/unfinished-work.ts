import type { Channel } from 'amqplib';
import { CLI, queryOnce, run, startProxy, startService } from '../../scripts/servers';
import { startHttpMock } from '../support/http-mock';
import { eventually, sleep } from '../support/waiting';

const PATIENCE_MS = 120_000;
const LONGEST_WAIT_MS = 5000;

const OWN_TABLE = `
  CREATE TABLE invoices (id bigint PRIMARY KEY, state text NOT NULL DEFAULT 'open', due_at timestamptz,
                         CONSTRAINT invoice_1_is_stuck CHECK (id <> 1 OR state = 'open'))`;

interface Installation {
  databaseUrl: string;
  amqpUrl: string;
  channel: Channel;
}

/** Uses the service until every table of the bundled shop, the timers and the events has a row, and stops it with work of every kind waiting. */
export async function leaveWorkUnfinished({ databaseUrl, amqpUrl, channel }: Installation): Promise<void> {
  const sql = (text: string) => queryOnce(databaseUrl, text);
  const hasRow = async (from: string) => (await sql(`SELECT FROM order_timeout.${from}`)).length > 0;
  const publish = (body: string, routingKey = '') =>
    channel.publish('order-timeout', routingKey, Buffer.from(body));
  const [webhook, brokerProxy] = await Promise.all([
    startHttpMock(() => ({ status: 503 })),
    startProxy(amqpUrl),
  ]);
  const options = {
    cwd: __dirname,
    env: { DATABASE_URL: databaseUrl, AMQP_URL: brokerProxy.url, HOOK_URL: webhook.url },
  };
  await sql(OWN_TABLE);
  const service = await startService(options);
  const place = (id: string, timeout: string) =>
    service.request('POST', '/v1/orders', { id, timeout, items: [{ sku: 'tea', quantity: 2 }] });
  const pay = (id: string, paymentId: string) =>
    service.request('POST', `/v1/orders/${id}/payments`, { paymentId });
  const setTimer = (key: string, delay: string) =>
    service.request('PUT', `/v1/timers/${key}`, { delay, event: 'user.welcome', data: { name: 'Tea' } });

  await service.request('PUT', '/v1/stock/tea', { available: 100 });
  await Promise.all([
    place('closed', '3s'),
    place('revived', '1s'),
    place('paid', '2s').then(() => pay('paid', 'first')),
  ]);
  await place('cancelled', '2s');
  await service.request('POST', '/v1/orders/cancelled/cancel');
  await setTimer('fired', '1s');
  await sql('INSERT INTO invoices (id, due_at) VALUES (1, now())');
  publish('{"orderId": 1, "rule": "expire-invoice"}');
  await eventually(() => hasRow(`orders WHERE id = 'closed' AND status = 'closed'`), PATIENCE_MS);
  await pay('revived', 'late');

  // The parked queue is limited to one message, and what it refuses goes to Postgres.
  await eventually(async () => {
    publish('{"unreadable"');
    return hasRow('parked_messages');
  }, PATIENCE_MS);

  await run(process.execPath, [CLI, 'pause'], options);
  await Promise.all([place('one-hop', '1s'), place('several-hops', '3700ms'), setTimer('waiting', '2s')]);
  await sql('INSERT INTO invoices (id, due_at) VALUES (9007199254740993, now())');
  publish('{"orderId": 9007199254740993, "rule": "expire-invoice"}', '1s');
  await sleep(LONGEST_WAIT_MS);

  brokerProxy.refuse();
  await pay('paid', 'second');
  await service.stop();
}
