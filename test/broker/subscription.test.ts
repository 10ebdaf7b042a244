import { Link } from '../../src/broker/link';
import { Subscription } from '../../src/broker/subscription';
import { eventually, useEnvironment } from '../support';

const env = useEnvironment();
const QUEUE = 'subscribed';
let link;

beforeAll(async () => {
  await env.channel.assertQueue(QUEUE, { arguments: { 'x-queue-type': 'quorum' } });
  link = new Link([env.amqpUrl], { name: 'test' });
  await eventually(() => link.connected);
});
afterAll(() => link.close());

async function send(count) {
  for (let sent = 0; sent < count; sent++) env.channel.sendToQueue(QUEUE, Buffer.from('x'));
  await env.channel.waitForConfirms();
}

async function takeExactly(subscription, count) {
  const taken = [];
  while (taken.length < count) taken.push(...(await subscription.take(count - taken.length)));
  return taken;
}

test('a narrow subscription leaves the queue its messages, and loses none that it has in hand', async () => {
  const subscription = await Subscription.open(link, QUEUE);
  await send(10);
  const before = await takeExactly(subscription, 10);

  await subscription.narrow(true);
  await send(500);
  const during = await takeExactly(subscription, 100);
  expect(await subscription.take(1, 200)).toEqual([]);
  expect(await env.depth(QUEUE)).toBe(400);

  await subscription.narrow(false);
  const after = await takeExactly(subscription, 400);
  for (const delivery of [...before, ...during, ...after]) subscription.acknowledge(delivery);
  await subscription.close();

  const next = await Subscription.open(link, QUEUE);
  expect(await next.take(1, 500)).toEqual([]);
  await next.close();
});

test('narrowing and widening again and again does not pile up deliveries', async () => {
  const subscription = await Subscription.open(link, QUEUE);
  await send(5000);
  await eventually(async () => expect(await env.depth(QUEUE)).toBe(5000 - 4096));
  // The broker counts a delivery before it arrives.
  const [first] = await takeExactly(subscription, 1);

  for (const narrow of [true, false, true, false]) await subscription.narrow(narrow);

  await eventually(async () => expect(await env.depth(QUEUE)).toBe(5000 - 4096 - 100));
  for (const delivery of [first, ...(await takeExactly(subscription, 4999))])
    subscription.acknowledge(delivery);
  await subscription.close();
});

test('it ends, and does not reject, where its queue is gone by the time it narrows', async () => {
  await env.channel.assertQueue('brief', { arguments: { 'x-queue-type': 'quorum' } });
  const subscription = await Subscription.open(link, 'brief');

  await Promise.all([env.channel.deleteQueue('brief'), subscription.narrow(true)]);

  await eventually(() => subscription.ended);
  await subscription.close();
});
