import {
  bulkOrders,
  createEnvironment,
  eventually,
  metric,
  OWN_RULE,
  OWN_TABLES,
  ownTables,
} from '../support';

let env, own;

beforeEach(async () => {
  env = await createEnvironment();
  own = ownTables(env);
  await env.sql(OWN_TABLES);
});
afterEach(() => env.dispose());

const serve = (close: object = OWN_RULE) => env.serve({ config: { sweep: 'off', rules: { close } } });
const publishAll = (ids) => Promise.all(ids.map((orderId) => env.publish({ orderId })));
const range = (count) => Array.from({ length: count }, (_, index) => index + 1);
const isReleased = (available) => async () =>
  expect(await own.stock('bulk')).toEqual([{ locked: 0, available }]);

describe('a backlog', () => {
  test('is taken whole by the one wake-up that finds it', async () => {
    await env.sql(bulkOrders(1, 3500));
    await serve();

    await env.publish({ orderId: 1 });

    await eventually(isReleased(3500));
    expect(
      await env.sql(`SELECT source, count(*)::int FROM order_timeout.history WHERE row_id <> '1' GROUP BY 1`),
    ).toEqual([{ source: 'backlog', count: 3499 }]);
  });

  test.each([7000, 5])('of %i is found by a wake-up whose own row is already closed', async (count) => {
    await env.sql(bulkOrders(1, count));
    const closed = await own.order({ id: '7001', status: 4 });
    await serve();

    await env.publish({ orderId: closed });

    await eventually(isReleased(count));
  });

  test('of a rule without `set` fires each row once', async () => {
    await env.sql(bulkOrders(1, 2500));
    await serve({ table: OWN_RULE.table, due: OWN_RULE.due, event: 'order.reminder' });

    await publishAll(range(200));

    await eventually(async () =>
      expect(
        await env.sql(
          'SELECT count(*)::int AS firings, count(DISTINCT row_id)::int AS rows FROM order_timeout.history',
        ),
      ).toEqual([{ firings: 2500, rows: 2500 }]),
    );
  });

  test('leaves each wake-up acknowledged once, and one consumer on the queue', async () => {
    await env.sql(bulkOrders(1, 6000));
    const service = await serve();

    await publishAll(range(6000));

    await eventually(isReleased(6000));
    await eventually(async () => expect(await metric(service, 'wake_ups_total', 'done')).toBe(6000));
    await eventually(async () =>
      expect(await env.channel.checkQueue('order-timeout.close')).toMatchObject({ consumerCount: 1 }),
    );
    await service.stop();
    expect(await env.depth('order-timeout.close')).toBe(0);
  });
});

describe('while a rule is busy', () => {
  const CROWD = 400;

  test('rows without a wake-up of their own fire from the index, and not early', async () => {
    await serve();
    await env.sql(`INSERT INTO sales.orders (id, status) SELECT generate_series(1, ${CROWD}), 1; ${bulkOrders(2001, 1500)};
      UPDATE sales.orders SET created_at = now() - interval '30 minutes' + interval '1 second'`);

    await eventually(async () => {
      await publishAll(range(CROWD));
      await isReleased(1500)();
    });

    expect(
      await env.sql('SELECT DISTINCT source, fired_at >= due_at AS due FROM order_timeout.history'),
    ).toEqual([{ source: 'backlog', due: true }]);
  });
});
