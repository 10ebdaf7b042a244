import { eventually, firingOf, historyOf, sleep, useEnvironment, useShop } from '../support';

const env = useEnvironment();
const shop = useShop(env, { sweep: '200ms' });

const times = <T>(count: number, make: (index: number) => T) =>
  Array.from({ length: count }, (_, i) => make(i));

test('of a payment and a close at the same instant exactly one wins, 1,000 times', async () => {
  const sku = await shop.stock(1000);
  const outcomes = new Map<string, string>();
  await Promise.all(
    times(10, async () => {
      for (let round = 0; round < 100; round++) {
        const id = await shop.place(sku, { timeout: '1h' });
        await shop.backDate([id], '0');
        const close = () =>
          round % 2 ? shop.request('GET', `/v1/orders/${id}`) : env.publish({ orderId: id });
        const [outcome] = await Promise.all([
          sleep(round % 7 ? 0 : 30).then(() => shop.pay(id)),
          sleep(round % 3).then(close),
        ]);
        outcomes.set(id, outcome);
      }
    }),
  );

  const orders = await env.sql(
    `SELECT id, status, (SELECT count(*)::int FROM order_timeout.history WHERE row_id = orders.id AND rule = 'shop.close') AS closes
     FROM order_timeout.orders WHERE id = ANY($1)`,
    [[...outcomes.keys()]],
  );
  const results = orders.map(({ id, status, closes }) => `${outcomes.get(id)} ${status} ${closes}`);
  expect(results).toHaveLength(1000);
  expect(new Set(results)).toEqual(new Set(['paid paid 0', 'refund_requested closed 1']));
  const closed = orders.filter(({ status }) => status === 'closed').length;
  expect(await shop.level(sku)).toEqual({ sku, available: closed, reserved: 0 });
}, 240_000);

test("the buyer's cancel, a message, the sweep and a read at once release once", async () => {
  const sku = await shop.stock(10);
  for (let round = 0; round < 15; round++) {
    const id = await shop.place([{ sku, quantity: 3 }]);
    await shop.backDate([id]);

    const [cancel, read] = await Promise.all([
      sleep(round % 5).then(() => shop.request('POST', `/v1/orders/${id}/cancel`)),
      shop.request('GET', `/v1/orders/${id}`),
      env.publish({ orderId: id }),
    ]);

    expect([cancel.status, read.status]).toEqual([200, 200]);
    expect(await shop.level(sku)).toEqual({ sku, available: 10, reserved: 0 });
    expect(await historyOf(env, id)).toHaveLength(1);
  }
});

test('orders with lines A,B and B,A close while new ones are placed', async () => {
  const [a, b] = [await shop.stock(1000), await shop.stock(1000)];
  const lines = (index: number) => {
    const both = [
      { sku: a, quantity: 1 },
      { sku: b, quantity: 2 },
    ];
    return index % 2 ? both : both.reverse();
  };
  await Promise.all(
    times(10, async (lane) => {
      for (let index = 0; index < 20; index++) {
        await shop.place(lines(lane + index), { timeout: `${index * 10}ms` });
        await shop.place(lines(index), { timeout: '1h' });
      }
    }),
  );

  await eventually(async () => {
    expect(await shop.level(a)).toMatchObject({ available: 800, reserved: 200 });
    expect(await shop.level(b)).toMatchObject({ available: 600, reserved: 400 });
  });
});

test('one unit and 50 buyers make one holder', async () => {
  const sku = await shop.stock(1);

  const answers = await Promise.all(
    times(50, () => shop.request('POST', '/v1/orders', { items: [{ sku, quantity: 1 }] })),
  );

  expect(answers.filter(({ status }) => status === 201)).toHaveLength(1);
  expect(answers.filter(({ body }) => body.code === 'insufficient_stock')).toHaveLength(49);
  expect(await shop.level(sku)).toEqual({ sku, available: 0, reserved: 1 });
});

test('a stock row that someone else has locked holds up only its own orders', async () => {
  const [stuck, free] = [await shop.stock(20), await shop.stock(20)];
  const ofStuck = await shop.placeMany(20, stuck);
  const ofFree = await shop.placeMany(20, free);
  const other = await env.connect();
  await other.query('BEGIN');
  await other.query('SELECT FROM order_timeout.stock WHERE sku = $1 FOR UPDATE', [stuck]);
  const tenSeconds = sleep(10_000);

  await shop.backDate([...ofStuck, ...ofFree]);

  await eventually(async () => expect(await shop.level(free)).toMatchObject({ available: 20 }));
  await tenSeconds;
  expect((await shop.request('GET', `/v1/rules/shop.close/${ofStuck[0]}`)).body.state).toBe('blocked');
  expect(await shop.level(stuck)).toMatchObject({ available: 0 });
  await other.query('COMMIT');
  await Promise.all(ofStuck.map((id) => firingOf(env, id)));
  expect(await shop.level(stuck)).toMatchObject({ available: 20, reserved: 0 });
  expect(await historyOf(env, ofStuck[0])).toHaveLength(1);
});

test('Postgres has seen no deadlock in any of these races', async () => {
  // A session reports its count when it ends, at the latest.
  await shop.stop();
  const sessions = `SELECT FROM pg_stat_activity WHERE datname = current_database() AND application_name LIKE 'order-timeout%'`;
  await eventually(async () => expect(await env.sql(sessions)).toEqual([]));

  const [{ deadlocks, commits }] = await env.sql(
    'SELECT deadlocks::int, xact_commit::int AS commits FROM pg_stat_database WHERE datname = current_database()',
  );
  expect(commits).toBeGreaterThan(0);
  expect(deadlocks).toBe(0);
});
