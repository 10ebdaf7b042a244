import {
  bulkOrders,
  createEnvironment,
  eventually,
  firingOf,
  historyOf,
  metric,
  OWN_RULE,
  OWN_TABLES,
  ownTables,
  sleep,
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
  const DUE_IN_MS = 450;

  /** Makes the open orders fall due in a moment, and then sends the wake-ups of a crowd of paid ones. */
  async function crowd(meanwhile = async () => {}) {
    await env.sql(`INSERT INTO sales.orders (id, status) SELECT generate_series(1, ${CROWD}), 1;
      UPDATE sales.orders SET created_at = now() - interval '30 minutes' + interval '${DUE_IN_MS} ms'`);
    await meanwhile();
    await publishAll(range(CROWD));
  }

  test('a row fires at its deadline without a wake-up of its own, and not before', async () => {
    await serve();
    const id = await own.order({ age: '0' });

    await crowd();

    const firing = await firingOf(env, id, 'close');
    expect(firing.source).toBe('backlog');
    expect(firing.late_ms).toBeGreaterThanOrEqual(0);
  });

  test('a row that is paid or moved after it was listed is judged again', async () => {
    await serve();
    const [paid, moved, unpaid] = await Promise.all([1, 2, 3].map(() => own.order({ age: '0' })));
    const shop = await env.connect();

    // Committed late, so that the search still lists both rows.
    await crowd(() =>
      shop.query(`BEGIN; UPDATE sales.orders SET status = 1 WHERE id = ${paid};
                  UPDATE sales.orders SET created_at = now() WHERE id = ${moved}`),
    );
    await sleep(DUE_IN_MS / 2);
    await shop.query('COMMIT');

    await firingOf(env, unpaid, 'close');
    expect([await own.status(paid), await own.status(moved)]).toEqual([1, 0]);
    expect([...(await historyOf(env, paid)), ...(await historyOf(env, moved))]).toEqual([]);
  });

  test('a burst that is about to fall due is taken whole', async () => {
    await serve();
    await env.sql(bulkOrders(2001, 1500));

    await crowd();

    await eventually(isReleased(1500));
  });
});
