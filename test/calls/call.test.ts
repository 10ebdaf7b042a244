import { Webhook } from 'standardwebhooks';
import {
  eventually,
  historyOf,
  metric,
  SECRET,
  sleep,
  startHttpMock,
  unique,
  useEnvironment,
  watchEvents,
} from '../support';

const env = useEnvironment();
const behaviours = new Map<string, (id: string) => unknown>();
let shop, config, service, events;

beforeAll(async () => {
  shop = await startHttpMock(({ path }) => {
    const id = decodeURIComponent(path.split('/')[2]);
    return (behaviours.get(id) ?? cancel)(id);
  });
  await env.sql(`
    CREATE TABLE orders (id text PRIMARY KEY, status text NOT NULL DEFAULT 'unpaid', due_at timestamptz NOT NULL DEFAULT now(),
                         total numeric DEFAULT 9007199254740993.10, parts int NOT NULL DEFAULT 1, note text);
    CREATE INDEX ON orders (due_at) WHERE status = 'unpaid'`);
  const call = {
    url: `${shop.url}/orders/{id}/cancel?key=hidden`,
    headers: { authorization: 'Bearer hidden' },
    secret: SECRET,
    timeout: '4s',
  };
  const data = { total: 'total', status: 'status', share: '10 / parts', note: 'note' };
  const rule = { table: 'orders', due: 'due_at', when: `status = 'unpaid'`, done: `status = 'cancelled'` };
  config = { sweep: '300ms', rules: { cancel: { ...rule, call, data, event: 'order.closed' } } };
  service = await env.serve({ config });
  events = await watchEvents(env);
});
afterAll(() => shop.close());

const setStatus = (id: string, status: string) =>
  env.sql('UPDATE orders SET status = $2 WHERE id = $1', [id, status]);
async function cancel(id: string, status = 200) {
  await env.sql(`UPDATE orders SET status = 'cancelled' WHERE id = $1 AND status = 'unpaid'`, [id]);
  return { status };
}
async function order(id: string, behaviour?: (id: string) => unknown, { parts = 1, note = null } = {}) {
  if (behaviour) behaviours.set(id, behaviour);
  await env.sql('INSERT INTO orders (id, parts, note) VALUES ($1, $2, $3)', [id, parts, note]);
  return id;
}
const callsFor = (id: string) => shop.requests.filter(({ body }) => JSON.parse(body).id === id);
const own = (table: string, id: string) =>
  env.sql(`SELECT * FROM order_timeout.${table} WHERE row_id = $1`, [id]);
/** Once its record is gone, nothing more can be written for a row. */
const settled = (id: string) =>
  eventually(async () => {
    expect(callsFor(id)).not.toEqual([]);
    expect([...(await own('calls', id)), ...(await own('holds', id))]).toEqual([]);
  }, 40_000);
const holdOf = (id: string, state: string) =>
  eventually(async () => (await own('holds', id)).find((hold) => hold.state === state) ?? false, 40_000);

test.concurrent(
  'a due row is called once, signed, with no lock held, and raises its event with every digit',
  async () => {
    const id = await order('a/../b?c', async (id) => {
      await env.sql('SELECT FROM orders WHERE id = $1 FOR UPDATE NOWAIT', [id]);
      return cancel(id);
    });

    await settled(id);

    const [{ path, headers, body }, ...more] = callsFor(id);
    expect([path, more]).toEqual(['/orders/a%2F..%2Fb%3Fc/cancel?key=hidden', []]);
    expect(new Webhook(SECRET).verify(body, headers)).toMatchObject({
      rule: 'cancel',
      id,
      data: { status: 'unpaid' },
    });
    expect(body).toContain('9007199254740993.10');
    expect(await historyOf(env, id)).toMatchObject([
      { event: 'order.closed', data: expect.stringContaining('9007199254740993.10') },
    ]);
    await eventually(() =>
      expect(events.of(id)).toMatchObject([{ data: { data: { status: 'cancelled' } } }]),
    );
  },
);

test.concurrent.each([
  ['answers 500', (id) => cancel(id, 500)],
  ['never answers', (id) => cancel(id).then(() => new Promise(() => {}))],
  ['deletes the row', (id) => env.sql('DELETE FROM orders WHERE id = $1', [id]).then(() => ({}))],
  [
    'accepts, and passes through another state',
    async (id) => {
      await setStatus(id, 'cancelling');
      setTimeout(() => setStatus(id, 'cancelled'), 2500);
      return { status: 202 };
    },
  ],
  ['finishes after the time-out', (id) => sleep(4500).then(() => cancel(id))],
])('an endpoint that closes the row and %s leads to one firing', async (name, behaviour) => {
  await settled(await order(name, behaviour));

  expect(callsFor(name)).toHaveLength(1);
  expect(await historyOf(env, name)).toMatchObject([
    { rule: 'cancel', data: expect.stringContaining('"share" : 10') },
  ]);
});

test.concurrent('a row that is paid meanwhile raises nothing, whatever the endpoint answers', async () => {
  const id = await order('paid', (id) => setStatus(id, 'paid').then(() => ({ status: 200 })));

  await settled(id);

  expect([callsFor(id).length, await historyOf(env, id)]).toEqual([1, []]);
});

test.concurrent('a row that is paid during its back-off raises nothing', async () => {
  const id = await order('paid later', () => ({ status: 500 }));
  await holdOf(id, 'unconfirmed');
  await setStatus(id, 'paid');

  await settled(id);

  expect(await historyOf(env, id)).toEqual([]);
});

test.concurrent.each([
  [{ status: 200 }, 'the endpoint answered 200, but the row does not meet "done"'],
  [{ status: 307, headers: { location: '/orders/elsewhere' } }, 'the endpoint answered 307'],
])('a row that is still open after %j is called again under one key', async (answer, reason) => {
  const id = await order(`open ${answer.status}`, () => answer);
  expect(await holdOf(id, 'unconfirmed')).toMatchObject({ reason });
  expect(await historyOf(env, id)).toEqual([]);

  behaviours.delete(id);
  await settled(id);

  const keys = callsFor(id).map(({ headers }) => headers['idempotency-key']);
  expect([keys.length > 1, new Set(keys).size]).toEqual([true, 1]);
  expect(shop.requests.filter(({ headers }) => headers['idempotency-key'] === keys[0])).toHaveLength(
    keys.length,
  );
  expect(shop.requests.map(({ path }) => path)).not.toContain('/orders/elsewhere');
  expect(await historyOf(env, id)).toHaveLength(1);
});

test.concurrent.each([
  ['..', {}, "would change the URL's path"],
  ['huge', { note: 'x'.repeat(1_000_000) }, 'more than 16384 bytes'],
  ['raising', { parts: 0 }, 'division by zero'],
])(
  'the row %j fails with its reason, is never called, and raises nothing if someone closes it',
  async (id, columns, reason) => {
    await order(id, undefined, columns);

    expect((await holdOf(id, 'failed')).reason).toContain(reason);
    await cancel(id);

    await eventually(async () => expect(await own('holds', id)).toEqual([]), 40_000);
    expect([callsFor(id), await historyOf(env, id)]).toEqual([[], []]);
  },
);

test.concurrent(
  'a new deadline during a call starts no second one until it ends, and has its own key',
  async () => {
    let [open, most] = [0, 0];
    const id = await order('moved', async (id) => {
      most = Math.max(most, ++open);
      behaviours.set(id, () => ((most = Math.max(most, open + 1)), cancel(id)));
      await env.sql(`UPDATE orders SET due_at = due_at - interval '1 minute' WHERE id = $1`, [id]);
      await sleep(1500);
      open--;
      return { status: 500 };
    });

    await eventually(async () => expect(await historyOf(env, id)).toHaveLength(1), 40_000);

    expect(most).toBe(1);
    expect(new Set(callsFor(id).map(({ headers }) => headers['idempotency-key'])).size).toBe(2);
  },
);

describe('operating', () => {
  const json = async (...args: string[]) =>
    JSON.parse((await env.cli([...args, '--json'], { config })).stdout);

  test('a row waits out Retry-After, shows as overdue with the last answer, and is called at once on retry', async () => {
    const id = await order('limited', () => ({ status: 429, headers: { 'retry-after': '600' } }));
    expect((await holdOf(id, 'unconfirmed')).until - Date.now()).toBeGreaterThan(500_000);

    const [status, explained] = await Promise.all([json('status'), json('explain', id)]);
    const reason = 'the endpoint answered 429';
    expect(status.rules).toContainEqual(
      expect.objectContaining({
        rule: 'cancel',
        overdue: 1,
        held: [{ id, state: 'blocked', reason, attempts: 1 }],
      }),
    );
    expect(explained.rules).toMatchObject([{ code: 'still_open', stuck: true, failure: { reason } }]);
    expect(callsFor(id)).toHaveLength(1);

    behaviours.delete(id);
    expect(await json('retry', 'rows')).toEqual({ retried: 1 });
    await settled(id);
    expect(await historyOf(env, id)).toHaveLength(1);
  });

  test('a pause, a read and a dry run make no call', async () => {
    await env.cli(['pause'], { config });
    const id = await order('paused');
    expect(await (await fetch(`${service.url}/v1/rules/cancel/${id}`)).json()).toMatchObject({
      state: 'paused',
    });
    await service.stop();
    expect(service.output()).not.toMatch(/hidden|whsec_/);
    await env.sql('DELETE FROM order_timeout.pause');

    const dry = await env.serve({ config, args: ['--dry-run'], ready: false });
    await eventually(() => expect(dry.output()).toMatch(/"id":"paused".*would fire/));
    await dry.stop();
    expect(callsFor(id)).toEqual([]);

    service = await env.serve({ config });
    await settled(id);
    expect(await metric(service, 'call_seconds_count', 'answer="ok"')).toBe(1);
    expect(await metric(service, 'firings_total', 'rule="cancel"')).toBe(1);
  });

  test('two replicas make one call for each row, and the survivor finishes what a killed one began', async () => {
    const hang = () => new Promise(() => {});
    const closed = await order('killed after closing', hang);
    const open = await order('killed before closing', hang);
    await eventually(() => callsFor(closed).length > 0 && callsFor(open).length > 0);
    service.process.kill('SIGKILL');
    await cancel(closed);
    behaviours.delete(open);
    await Promise.all([env.serve({ config }), env.serve({ config })]);

    await env.sql(`INSERT INTO orders (id) SELECT 'many' || n FROM generate_series(1, 300) n`);

    const firings = `SELECT count(*)::int AS all, count(DISTINCT row_id)::int AS rows FROM order_timeout.history WHERE row_id ~ '^(many|killed)'`;
    await eventually(
      async () => expect(await env.sql('SELECT FROM order_timeout.calls')).toEqual([]),
      60_000,
    );
    await eventually(async () => expect(await env.sql(firings)).toEqual([{ all: 302, rows: 302 }]), 60_000);
    expect(shop.requests.filter(({ path }) => path.includes('/many'))).toHaveLength(300);
    expect([callsFor(closed).length, callsFor(open).length]).toEqual([1, 2]);
  });
});

test('a rule with `call` needs only to read its table, and the first-day guard applies', async () => {
  const role = unique('reader').replaceAll('-', '_');
  await env.sql(`
    CREATE TABLE old_orders AS SELECT 1 AS id, 'unpaid' AS status, now() - interval '1 year' AS due_at;
    ALTER TABLE old_orders ADD PRIMARY KEY (id);
    CREATE ROLE ${role} LOGIN PASSWORD 'secret';
    GRANT SELECT ON old_orders TO ${role};
    GRANT USAGE ON SCHEMA order_timeout TO ${role};
    GRANT ALL ON ALL TABLES IN SCHEMA order_timeout TO ${role};
    GRANT ALL ON ALL SEQUENCES IN SCHEMA order_timeout TO ${role}`);
  const DATABASE_URL = Object.assign(new URL(env.databaseUrl), { username: role, password: 'secret' }).href;
  const old = { ...config.rules.cancel, table: 'old_orders', data: undefined };
  const serve = (since?: string) =>
    env.serve({ config: { rules: { old: { ...old, since } } }, env: { DATABASE_URL } });
  behaviours.set('1', () => env.sql(`UPDATE old_orders SET status = 'cancelled'`).then(() => ({})));

  await expect(serve()).rejects.toThrow('rules.old.since');
  expect(callsFor('1')).toEqual([]);

  await serve('1970-01-01T00:00:00Z');
  await eventually(async () => expect(await historyOf(env, '1')).toMatchObject([{ rule: 'old' }]));
});
