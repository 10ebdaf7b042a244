import { createPublisher } from '../../src/broker/client';
import { eventually, firingOf, startProxy, useEnvironment, useShop } from '../support';

const cleanUps = [];
afterEach(async () => {
  for (const cleanUp of cleanUps.splice(0).reverse()) await cleanUp();
});
function open(options) {
  const publisher = createPublisher(options);
  cleanUps.push(() => publisher.close());
  return publisher;
}
async function proxyTo(url: string) {
  const proxy = await startProxy(url);
  cleanUps.push(() => proxy.close());
  return proxy;
}

describe('with the service running', () => {
  const env = useEnvironment();
  const shop = useShop(env);

  test('a confirmed order is on the queue of its timeout, however that is spelled', async () => {
    const publisher = open({ url: env.amqpUrl });

    await publisher.schedule(9007199254740993n, { timeout: '120 minutes', rule: 'close-unpaid' });

    const { content, properties } = await env.channel.get('order-timeout.wait.2h', { noAck: true });
    expect(JSON.parse(content)).toEqual({ orderId: '9007199254740993', rule: 'close-unpaid' });
    expect(properties.deliveryMode).toBe(2);
  });

  const takeAll = async (queue: string) => {
    const bodies = [];
    for (let message; (message = await env.channel.get(queue, { noAck: true }));)
      bodies.push(message.content);
    return bodies;
  };

  test('many orders go in messages of 1,000, whatever maxPending is, and close waits for them', async () => {
    const publisher = open({ url: env.amqpUrl, maxPending: 1, confirmTimeoutMs: 60_000 });
    const ids = Array.from({ length: 2001 }, (_, index) => 9007199254740993n + BigInt(index));

    await publisher.scheduleMany([], { timeout: '1h' });
    await expect(publisher.scheduleMany([...ids, null], { timeout: '1h' })).rejects.toThrow(
      /^orderIds\.2001: /,
    );
    await expect(publisher.scheduleMany('123')).rejects.toThrow(/^orderIds: give an array/);
    await Promise.all([publisher.scheduleMany(ids, { timeout: '1h', rule: '关单' }), publisher.close()]);

    const messages = (await takeAll('order-timeout.wait.1h')).map((body) => JSON.parse(body));
    expect(messages.map(({ orderIds, rule }) => [orderIds.length, rule])).toEqual([
      [1000, '关单'],
      [1000, '关单'],
      [1, '关单'],
    ]);
    expect(messages.flatMap(({ orderIds }) => orderIds)).toEqual(ids.map(String));
  });

  test('a key of several columns is an array of strings, and long ones keep a message under 1 MiB', async () => {
    const publisher = open({ url: env.amqpUrl, confirmTimeoutMs: 60_000 });
    const keys = Array.from({ length: 1000 }, (_, index) => [
      '商'.repeat(255),
      '品'.repeat(255),
      String(index),
    ]);

    await publisher.schedule(['acme', 7], { timeout: '7d' });
    await publisher.scheduleMany(keys, { timeout: '7d' });

    const [one, ...lists] = await takeAll('order-timeout.wait.7d');
    expect(String(one)).toBe('{"orderId":["acme","7"]}');
    expect(lists.map((body) => body.length <= 1024 * 1024)).toEqual([true, true]);
    expect(lists.flatMap((body) => JSON.parse(body).orderIds)).toEqual(keys);
  });

  test('without a timeout the row decides', async () => {
    const id = await shop.place(await shop.stock(1));
    await shop.backDate([id], '-1500 milliseconds');

    await open({ url: env.amqpUrl }).schedule(id);

    expect(await firingOf(env, id)).toMatchObject({ source: 'message' });
  });

  test('it moves to the next node, resends what a lost link left unconfirmed, and close waits', async () => {
    const [down, flaky] = [await proxyTo(env.amqpUrl), await proxyTo(env.amqpUrl)];
    down.refuse();
    const publisher = open({ url: `${down.url}, ${flaky.url}`, confirmTimeoutMs: 60_000 });
    flaky.intercept((chunk, _, link) => {
      if (!chunk.includes('order-100')) return;
      flaky.intercept();
      link.reset();
    });

    const calls = Array.from({ length: 3000 }, (_, index) =>
      publisher.schedule(`order-${index}`, { timeout: '6h' }),
    );
    await publisher.close();

    expect((await Promise.allSettled(calls)).filter(({ status }) => status === 'rejected')).toEqual([]);
    const ids = new Set();
    await env.channel.consume('order-timeout.wait.6h', ({ content }) => ids.add(String(content)), {
      noAck: true,
    });
    await eventually(() => expect(ids.size).toBe(3000));
    await expect(publisher.schedule('late')).rejects.toMatchObject({ code: 'closed' });
  });

  test('with the broker silent, calls time out and the buffer is bounded', async () => {
    const proxy = await proxyTo(env.amqpUrl);
    proxy.blackhole();
    const publisher = open({ url: proxy.url, confirmTimeoutMs: 500, maxPending: 2 });

    const results = await Promise.allSettled(
      ['a', 'b', 'c'].map((id) => publisher.schedule(id, { timeout: '12h' })),
    );

    expect(results.map(({ reason }) => reason.code)).toEqual(['timeout', 'timeout', 'buffer_full']);
    await proxy.restore();
    await eventually(() => publisher.schedule('d', { timeout: '1d' }));
    expect(await env.depth('order-timeout.wait.12h')).toBe(0);
  });

  test.each([
    ['', {}, /orderId: /],
    [2 ** 53, {}, /orderId: .*bigint/],
    [undefined, {}, /orderId: /],
    ['A-1', { timeout: '30' }, /options\.timeout: /],
    ['A-1', { timout: '30m' }, /timout/],
  ])('a bad argument is refused: %#', async (id, options, message) => {
    await expect(open({ url: env.amqpUrl }).schedule(id, options)).rejects.toThrow(message);
  });

  test('a bad URL is refused without being repeated', () => {
    expect(() => createPublisher({ url: 'http://user:hush@127.0.0.1' })).toThrow(
      /^options\.url[^\n]*AMQP URL(?!.*hush)/,
    );
  });
});

describe('with no service', () => {
  const env = useEnvironment();

  test('a message that reaches no queue is not a success, and the error says why', async () => {
    const publisher = open({ url: env.amqpUrl, confirmTimeoutMs: 1500 });
    await eventually(() => expect(publisher.schedule('A-1')).rejects.toThrow(/no exchange 'order-timeout'/));

    await env.channel.assertExchange('order-timeout', 'direct');

    await eventually(() => expect(publisher.schedule('A-1')).rejects.toThrow(/no queue is bound/));
  });
});
