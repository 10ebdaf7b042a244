import { createPublisher } from '../../src/broker/client';
import { parseSettings } from '../../src/config/load-settings';
import { eventually, MESSAGES_ONLY, openShop, unique, useEnvironment } from '../support';

const LONGEST = 'n'.repeat(49);

test.each(['Staging', 'my-shop', 'a.b', 'a"; --', `${LONGEST}n`, ''])(
  'the namespace %j is refused',
  (namespace) => {
    const remedy = /namespace.*1 to 49 lower-case letters/;
    expect(() => parseSettings(JSON.stringify({ namespace }))).toThrow(remedy);
    expect(() => createPublisher({ url: 'amqp://127.0.0.1:1', namespace })).toThrow(remedy);
  },
);

describe('two installations on one database and one vhost', () => {
  const env = useEnvironment();
  const config = { ...MESSAGES_ONLY, namespace: LONGEST };
  const [SCHEMA, NAME] = [`order_timeout_${LONGEST}`, `order-timeout-${LONGEST}`];
  const events = { 'order-timeout': [], [NAME]: [] };
  let plain, named;

  const statusIn = async (schema: string, id: string) =>
    (await env.sql(`SELECT status FROM ${schema}.orders WHERE id = $1`, [id]))[0]?.status;
  const sources = (name: string, id: string) =>
    events[name].filter(({ subject }) => subject === id).map(({ source, type }) => `${source} ${type}`);

  beforeAll(async () => {
    // The namespace's first, so that anything of the other's that it used would be missing.
    named = await openShop(env, config);
    expect(await env.sql('SELECT DISTINCT schemaname FROM pg_stat_user_tables')).toEqual([
      { schemaname: SCHEMA },
    ]);
    const id = await named.place(await named.stock(1));
    for (const path of ['/v1/status', '/v1/parked', `/v1/explain?id=${id}`, `/v1/orders/${id}`])
      expect([path, (await named.request('GET', path)).status]).toEqual([path, 200]);
    await expect(env.depth('order-timeout.close')).rejects.toThrow(/NOT.FOUND/);
    plain = await openShop(env);
    for (const [name, list] of Object.entries(events)) {
      const { queue } = await env.channel.assertQueue('', { exclusive: true });
      await env.channel.bindQueue(queue, `${name}.events`, '#');
      await env.channel.consume(
        queue,
        (message) => message && list.push(JSON.parse(String(message.content))),
        { noAck: true },
      );
    }
  });

  test('each closes its own order of one id, releases its own stock, and raises its own event', async () => {
    const [id, sku] = [unique('order'), unique('sku')];
    for (const shop of [plain, named]) {
      await shop.request('PUT', `/v1/stock/${sku}`, { available: 5 });
      await shop.place([{ sku, quantity: 2 }], { id, timeout: shop === named ? '2s' : '1h' });
    }
    await eventually(() => expect(sources(NAME, id)).toEqual([`${NAME} order.closed`]));
    expect(await plain.pay(id)).toBe('paid');
    await eventually(() => expect(sources('order-timeout', id)).toEqual(['order-timeout order.paid']));

    expect(await named.level(sku)).toMatchObject({ available: 5, reserved: 0 });
    expect(await plain.level(sku)).toMatchObject({ available: 3, reserved: 0 });
    expect(await named.pay(id)).toBe('refund_requested');
  });

  test('timers of one key are apart', async () => {
    const key = unique('timer');
    await plain.request('PUT', `/v1/timers/${key}`, { delay: '1h', event: 'later' });
    await named.request('PUT', `/v1/timers/${key}`, { delay: '1s', event: 'soon' });
    await eventually(() => expect(sources(NAME, key)).toEqual([`${NAME} soon`]));
    expect((await named.request('DELETE', `/v1/timers/${key}`)).status).toBe(204);
    expect((await plain.request('GET', `/v1/timers/${key}`)).body).toMatchObject({
      event: 'later',
      firedAt: null,
    });
  });

  test("a pause stops only its own, and the client's wake-up reaches only its namespace", async () => {
    const [ours, theirs] = [await named.place(await named.stock(1)), await plain.place(await plain.stock(1))];
    await env.sql(`UPDATE ${SCHEMA}.orders SET expires_at = now() WHERE id = $1`, [ours]);
    await plain.backDate([theirs]);
    expect(await env.cli(['pause'], { config })).toMatchObject({ code: 0 });
    const publisher = createPublisher({ url: env.amqpUrl, namespace: LONGEST, confirmTimeoutMs: 60_000 });
    await publisher.schedule(ours).finally(() => publisher.close());
    await env.publish({ orderId: theirs });

    await eventually(async () => expect(await statusIn('order_timeout', theirs)).toBe('closed'));
    expect(await statusIn(SCHEMA, ours)).toBe('pending');
    await env.cli(['resume'], { config });
    await eventually(async () => expect(await statusIn(SCHEMA, ours)).toBe('closed'));
  });

  test('each parks its own messages, and neither takes the other for a problem', async () => {
    env.channel.publish(NAME, '', Buffer.from('{"no":"id"}'));
    const codes = async (shop) =>
      (await shop.request('GET', '/v1/status')).body.problems.map(({ code }) => code);
    await eventually(async () => expect(await codes(named)).toEqual(['parked']));
    expect(await codes(plain)).toEqual([]);

    const { stdout } = await env.cli(['doctor', '--json'], {
      config,
      env: { AMQP_MANAGEMENT_URL: env.managementUrl },
    });
    expect(JSON.parse(stdout).findings.filter(({ level }) => level !== 'ok')).toEqual([]);
  });
});
