import { discardParked, replayParked } from '../../src/admin/repair/clear-parked';
import { listParked } from '../../src/admin/reports/list-parked';
import { Link } from '../../src/broker/link';
import { declareTopology, topology } from '../../src/broker/topology';
import { WaitQueues } from '../../src/broker/wait-queues';
import { openDatabase } from '../../src/database/open';
import { eventually, useEnvironment } from '../support';

const PARKED = 'order-timeout.parked';
const env = useEnvironment();
let db, link;

const list = (limit = 20) => listParked(db, link, limit);
const bodiesOf = ({ messages }) => messages.map(({ body }) => body);
const numbers = (count) => Array.from({ length: count }, (_, index) => String(index));

async function park(bodies) {
  for (const body of bodies) env.channel.sendToQueue(PARKED, Buffer.from(body), { headers: { mine: body } });
  await env.channel.waitForConfirms();
}

async function setPolicy(definition) {
  const body = { pattern: 'parked$', definition, 'apply-to': 'queues' };
  await env.management(`/api/policies/${env.vhost}/strict`, { method: 'PUT', body });
  await eventually(async () =>
    expect((await env.management(`/api/queues/${env.vhost}/${PARKED}`)).effective_policy_definition).toEqual(
      definition,
    ),
  );
}

beforeAll(async () => {
  db = openDatabase(env.databaseUrl);
  link = new Link([env.amqpUrl], { name: 'test' });
  await Promise.all([db.migrate(), link.tryEachNode()]);
  await declareTopology(link, topology(link.names, new WaitQueues([])).slice(0, 5));
  // The broker drops a message the first time that it is handed back.
  await setPolicy({ 'delivery-limit': 0 });
});
afterEach(() => discardParked({ db, link }));
afterAll(() => Promise.all([db.close(), link.close()]));

test('looks, also at the same time, keep each message with its id, its headers and its place', async () => {
  await park(numbers(60));

  const first = await list(3);
  const later = await Promise.all([list(3), list(3), list(3)]);

  expect(first.total).toBe(60);
  expect(later).toEqual([first, first, first]);
  const whole = await list(100);
  expect(bodiesOf(whole)).toEqual(numbers(60));
  expect(new Set(whole.messages.map(({ id }) => id)).size).toBe(60);
  expect(await env.depth(PARKED)).toBe(60);
  expect(await env.channel.get(PARKED, { noAck: true })).toMatchObject({
    properties: { headers: { mine: '0' } },
  });
});

test('the head of a long queue moves to the table, once', async () => {
  await park(numbers(230));

  const first = await list(5);

  expect(bodiesOf(first)).toEqual(numbers(5));
  expect(await list(5)).toEqual({ total: 230, messages: first.messages });
  expect(await env.depth(PARKED)).toBe(225);
  expect(await discardParked({ db, link, ids: [first.messages[1].id] })).toBe(1);
  expect(bodiesOf(await list(6))).toEqual(['0', '2', '3', '4', '5', '6']);
});

test('of equal messages, replay and discard take only the one with the id', async () => {
  await park(['same', 'same', 'same']);
  await env.sql(
    `INSERT INTO order_timeout.parked_messages (body, properties, reason) VALUES ('same', '{}', 'x')`,
  );
  const ids = (await list()).messages.map(({ id }) => id);

  expect(await discardParked({ db, link, ids: [] })).toBe(0);
  expect(await replayParked({ db, link, ids: [ids[1]] })).toBe(1);
  expect(await env.cli(['parked', 'discard', ids[3], 'no-such-id'])).toMatchObject({
    code: 1,
    stdout: 'Discarded 1 message.\n',
    stderr: expect.stringContaining('No parked message was found for 1 id'),
  });

  expect((await list()).messages.map(({ id }) => id)).toEqual([ids[0], ids[2]]);
  const replayed = await env.channel.get('order-timeout.close', { noAck: true });
  expect(replayed.properties.headers).not.toHaveProperty('x-parked-id');
});

test('what the queue will not take back is kept in the table', async () => {
  await park(numbers(120));
  await setPolicy({ 'delivery-limit': 0, 'max-length': 10 });

  const first = await list(200);
  const second = await list(200);

  const idsOf = ({ messages }) => messages.map(({ id, body }) => `${body} ${id}`).sort();
  expect(first.messages.some(({ store }) => store === 'postgres')).toBe(true);
  expect(idsOf(first)).toHaveLength(120);
  expect(idsOf(second)).toEqual(idsOf(first));
});
