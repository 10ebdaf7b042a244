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
