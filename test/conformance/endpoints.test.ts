import { Webhook } from 'standardwebhooks';
import { createService } from '../../dist';
import { freePort } from '../../scripts/servers';
import { openDatabase } from '../../src/database/open';
import { pause, resume } from '../../src/admin/acts/pause';
import {
  eventually,
  firingOf,
  historyOf,
  onEachDatabase,
  RULE,
  SECRET,
  sleep,
  startHttpMock,
  useTables,
  watchEvents,
} from './harness';

onEachDatabase((env) => {
  const shop = useTables(env);
  const behaviours = new Map<string, (id: string) => unknown>();
  const handled: string[] = [];
  const running = new Set<string>();
  const overlaps: string[] = [];
  const warnings: string[] = [];
  let mock, config, replicas, port, events;

  const setStatus = (id: string, status: number) =>
    env.sql('UPDATE orders SET status = $2 WHERE id = $1', [id, status]);
  const cancel = (id: string) => setStatus(id, 4).then(() => ({}));
  const decide = (decision: string) => () => ({ body: { decision } });
  const sent = (path: string, id: string) =>
    mock.requests.filter(
      (request) =>
        request.path === path && (JSON.parse(request.body).subject ?? JSON.parse(request.body).id) === id,
    );
  const own = (table: string, id: string) =>
    env.sql(`SELECT * FROM ${env.own(table)} WHERE row_id = $1`, [id]);
  const holdOf = (id: string, state: string) =>
    eventually(async () => (await own('holds', id)).find((hold) => hold.state === state) ?? false);
  const settled = (id: string) =>
    eventually(
      async () => expect([...(await own('calls', id)), ...(await own('holds', id))]).toEqual([]),
      40_000,
    );
  const wakeUp = (id: string, rule: string) => env.publish({ orderId: id, rule });
  let lastId = 900_000;
  async function order(method: string, behaviour: (id: string) => unknown) {
    const id = String(++lastId);
    behaviours.set(id, behaviour);
    return shop.order({ id, method });
  }
  const request = async (method: string, path: string, body?: string) => {
    const response = await fetch(`http://127.0.0.1:${port}${path}`, {
      method,
      body,
      headers: body ? { 'content-type': 'application/json' } : {},
    });
    return { status: response.status, text: await response.text() };
  };

  beforeAll(async () => {
    mock = await startHttpMock(({ path, body }) => {
      const { id } = JSON.parse(body);
      return path === '/hook'
        ? { status: sent(path, JSON.parse(body).subject).length > 1 ? 204 : 500 }
        : behaviours.get(id)(id);
    });
    const paidBy = (method: string) => ({
      table: 'orders',
      due: RULE.due,
      when: `status = 0 AND method = '${method}'`,
    });
    const closed = { done: 'status = 4', event: 'order.closed' };
    config = {
      sweep: '300ms',
      webhooks: [
        { name: 'erp', url: `${mock.url}/hook`, secret: SECRET, events: ['order.hooked', 'trial.ended'] },
      ],
      rules: {
        ask: { ...paidBy('ask'), set: 'status = 4', confirm: { url: `${mock.url}/confirm`, secret: SECRET } },
        call: {
          ...paidBy('call'),
          ...closed,
          call: { url: `${mock.url}/cancel`, secret: SECRET },
          data: { status: 'status', large: 'id + 9007199254740992' },
        },
        hook: {
          ...paidBy('hook'),
          set: 'status = 4',
          event: 'order.hooked',
          latePayment: { when: 'status = 1', within: '30s' },
        },
      },
    };
    const handler = async ({ id }) => {
      handled.push(id);
      if (running.has(id)) overlaps.push(id);
      running.add(id);
      await sleep(20);
      await cancel(id);
      running.delete(id);
    };
    const settings = {
      ...config,
      rules: { ...config.rules, handle: { ...paidBy('card'), ...closed, handler } },
    };
    const logger = { info() {}, warn: (line) => warnings.push(line), error: (line) => warnings.push(line) };
    port = await freePort();
    replicas = [{ port }, undefined].map((http) =>
      createService({ databaseUrl: env.databaseUrl, amqpUrl: env.amqpUrl, settings, http, logger }),
    );
    for (const replica of replicas) await replica.start();
    events = await watchEvents(env);
  });
  afterAll(async () => {
    await Promise.all(replicas.map((replica) => replica.stop()));
    await mock.close();
  });

  test('two replicas call a handler once for each row, and write its history once', async () => {
    const ids = await shop.orders(150);
    await Promise.all(ids.map((id) => wakeUp(id, 'handle')));

    const history = () =>
      env.sql(`SELECT row_id FROM ${env.own('history')} WHERE rule = 'handle' ORDER BY row_id`);
    await eventually(async () => (await history()).length >= ids.length, 60_000);
    await eventually(async () => expect(await env.sql(`SELECT row_id FROM ${env.own('calls')}`)).toEqual([]));

    expect(warnings.filter((line) => /deadlock/i.test(line))).toEqual([]);
    expect([[...handled].sort(), overlaps]).toEqual([ids, []]);
    expect((await history()).map((row) => row.row_id)).toEqual(ids);
    await eventually(() => expect(ids.filter((id) => events.of(id).length === 0)).toEqual([]));
  });

  test('a call is repeated under one key until the row is done, and one that is paid meanwhile raises nothing', async () => {
    const id = await order('call', (id) => (sent('/cancel', id).length > 1 ? cancel(id) : { status: 500 }));
    const paid = await order('call', (id) => setStatus(id, 1).then(() => ({})));

    await firingOf(env, id, 'call');
    await eventually(() => sent('/cancel', paid).length > 0);
    await Promise.all([id, paid].map(settled));

    const [first, second, ...more] = sent('/cancel', id);
    expect(new Webhook(SECRET).verify(first.body, first.headers)).toMatchObject({
      rule: 'call',
      id,
      data: { status: 0 },
    });
    expect(first.body).toContain(String(BigInt(id) + 9007199254740992n));
    expect([second.headers['idempotency-key'], more]).toEqual([
      first.headers['idempotency-key'].toString(),
      [],
    ]);
    expect(await historyOf(env, id)).toMatchObject([{ event: 'order.closed', data: { status: 4 } }]);
    expect(await historyOf(env, paid)).toEqual([]);
  });

  test('nothing is called while firing is paused', async () => {
    const db = openDatabase(env.databaseUrl);
    await pause(db, undefined, { via: 'cli' });
    const id = await order('call', cancel);
    await wakeUp(id, 'call');
    await sleep(1000);
    const whilePaused = sent('/cancel', id).length;
    await resume(db, {}, { via: 'cli' });
    await db.close();

    await firingOf(env, id, 'call');
    expect(whilePaused).toBe(0);
  });

  test('"confirm" closes on "proceed", asks again after a failure, and after "skip" only on "retry rows"', async () => {
    const proceed = await order('ask', decide('proceed'));
    const flaky = await order('ask', (id) => decide(sent('/confirm', id).length > 1 ? 'proceed' : 'retry')());
    const skipped = await order('ask', decide('skip'));

    await Promise.all([
      firingOf(env, proceed, 'ask'),
      firingOf(env, flaky, 'ask'),
      holdOf(skipped, 'skipped'),
    ]);
    await Promise.all([proceed, flaky].map(settled));
    expect([
      sent('/confirm', flaky).length,
      sent('/confirm', skipped).length,
      await shop.status(skipped),
    ]).toEqual([2, 1, 0]);

    behaviours.set(skipped, decide('proceed'));
    const { stdout } = await env.cli(['retry', 'rows', skipped, '--skipped', '--json'], { config });
    expect(JSON.parse(stdout)).toEqual({ retried: 1 });
    await firingOf(env, skipped, 'ask');
  });

  test('an event reaches RabbitMQ and, after a failure, its webhook; a payment after the close raises one more', async () => {
    const id = await order('hook', cancel);

    await eventually(() => expect([events.of(id).length, sent('/hook', id).length]).toEqual([1, 2]));
    await setStatus(id, 1);

    expect(sent('/hook', id).map(({ body }) => body)).toEqual([events.of(id)[0].text, events.of(id)[0].text]);
    await eventually(() =>
      expect(events.of(id).map(({ type }) => type)).toEqual(['order.hooked', 'order.paid_after_close']),
    );
    expect(events.of(id)[1].data).toMatchObject({ rule: 'hook', closedAt: events.of(id)[0].time });
    await eventually(async () => expect(await env.sql(`SELECT 1 FROM ${env.own('deliveries')}`)).toEqual([]));
  });

  test('a stored timer fires once with its data to the last digit, can be moved, and can be deleted', async () => {
    const data = '{"orderId":9007199254740993,"price":1.10,"note":"\\u0000 \\"é😀\\" $1"}';
    const put = (key: string, delay: string) =>
      request('PUT', `/v1/timers/${key}`, `{"delay":"${delay}","event":"trial.ended","data":${data}}`);

    expect([
      (await put('trial', '1h')).status,
      (await put('TRIAL', '1h')).status,
      (await put('trial', '1s')).status,
    ]).toEqual([201, 201, 200]);

    await eventually(() =>
      expect(events.of('trial')).toMatchObject([
        { type: 'trial.ended', text: expect.stringContaining(`"data":${data}`) },
      ]),
    );
    expect(JSON.parse((await request('GET', '/v1/timers/trial')).text).state).toBe('fired');
    expect(JSON.parse((await request('GET', '/v1/timers/TRIAL')).text).state).toBe('waiting');
    expect([
      (await request('DELETE', '/v1/timers/TRIAL')).status,
      (await request('GET', '/v1/timers/TRIAL')).status,
    ]).toEqual([204, 404]);
    expect(await historyOf(env, 'trial')).toHaveLength(1);
  });
});
