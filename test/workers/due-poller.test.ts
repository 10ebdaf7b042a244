import { findDue } from '../../src/firing/find-due';
import { fire } from '../../src/firing/fire';
import { DuePoller } from '../../src/workers/due-poller';
import {
  bulkOrders,
  createEnvironment,
  eventually,
  OWN_RULE,
  OWN_TABLES,
  ownTables,
  sleep,
} from '../support';
import { idRange, openEngine } from '../support/engine';

const NOTHING = { fired: [], passedOver: [], paused: false };
let env, own, local, poller;

beforeEach(async () => {
  env = await createEnvironment();
  own = ownTables(env);
  await env.sql(OWN_TABLES);
  local = await openEngine(env);
});
afterEach(async () => {
  await poller?.stop();
  await local.close();
  await env.dispose();
});

/** Resolves to the batches that the poller hands over, as they come. */
async function poll(settings, handle = async (_ids) => NOTHING) {
  const batches = [];
  const fireRows = (_rule, ids, source) => {
    if (ids.length > 0) batches.push({ ids, source });
    return handle(ids);
  };
  const problems = { report: (_part, reason) => expect(reason).toBeUndefined() };
  poller = new DuePoller(await local.bind(OWN_RULE), { engine: local.engine, fireRows, settings, problems });
  return batches;
}

test.each([false, true])(
  'pages list each row once, though none fires and all share a deadline (newest first: %s)',
  async (newestFirst) => {
    await env.sql(
      `${bulkOrders(1, 25)}; UPDATE sales.orders SET created_at = created_at - interval '1 minute' WHERE id > 20`,
    );
    const rule = await local.bind(OWN_RULE);
    const listed = [];

    for (let page, after; !page || after; after = page.next) {
      page = await findDue(local.engine, rule, { marginMs: 0, limit: 7, newestFirst, after }, 'sweep');
      listed.push(...page.due);
    }

    expect(listed.toSorted()).toEqual(idRange(1, 25).toSorted());
    expect((newestFirst ? listed.slice(-5) : listed.slice(0, 5)).toSorted()).toEqual(idRange(21, 5));
  },
);

test('it pages past rows whose deadline raises', async () => {
  await env.sql(`${bulkOrders(1, 9, `CASE WHEN id % 3 = 0 THEN 'soon' ELSE '2020-01-01Z' END`)}`);
  const rule = await local.bind({ ...OWN_RULE, due: { sql: 'note::timestamptz' } });

  const { due } = await findDue(local.engine, rule, { marginMs: 0 }, 'sweep');

  expect(due).toEqual(['1', '2', '4', '5', '7', '8']);
  expect((await local.holds()).map(({ id }) => id)).toEqual(['3', '6', '9']);
  expect((await fire(local.engine, rule, ['3', '4'], 'sweep', { retry: { queueMs: 0 } })).fired).toHaveLength(
    1,
  );
});

test('on its timer it is the sweep, and nudges do nothing where the drain is off', async () => {
  const id = await own.order();
  const batches = await poll({ sweepMs: 3_600_000, drain: false });
  await eventually(() => batches.length > 0);

  poller.countWakeUps(1000);
  poller.nudge();

  await sleep(300);
  expect(batches).toMatchObject([{ ids: [id], source: 'sweep' }]);
});

test('where the sweep is off it looks only when nudged, and then not ahead', async () => {
  const [id] = [await own.order(), await own.order({ age: '29 minutes' })];
  const batches = await poll({ sweepMs: null, drain: true });
  await sleep(200);
  expect(batches).toEqual([]);

  poller.nudge();

  await eventually(() => expect(batches).toMatchObject([{ ids: [id], source: 'backlog' }]));
});

test('while busy it lists rows ahead, and hands none over before its deadline', async () => {
  await env.sql(
    `${bulkOrders(1, 200)}; UPDATE sales.orders SET created_at = now() - interval '30 minutes' + id * interval '10 ms'`,
  );
  const rule = await local.bind(OWN_RULE);
  const { upcoming } = await findDue(local.engine, rule, { marginMs: -60_000 }, 'backlog');
  expect(upcoming.at(-1).id).toBe('200');
  const batches = await poll({ sweepMs: null, drain: true }, (ids) =>
    fire(local.engine, rule, ids, 'backlog'),
  );

  await eventually(async () => {
    poller.countWakeUps(1000);
    expect(await own.stock('bulk')).toEqual([{ locked: 0, available: 200 }]);
  });

  // A row that was handed over early would have been refused, and so be here twice.
  expect(batches.flatMap(({ ids }) => ids)).toHaveLength(200);
});

test('a row that is listed ahead fires with no further nudge, unless it was paid or moved meanwhile', async () => {
  const rule = await local.bind(OWN_RULE);
  const listings = jest.spyOn(local.engine.db, 'transaction');
  const batches = await poll({ sweepMs: null, drain: true }, async (ids) => {
    await env.sql(
      'UPDATE sales.orders SET status = 1 WHERE id = 1; UPDATE sales.orders SET created_at = now() WHERE id = 2',
    );
    return fire(local.engine, rule, ids, 'backlog');
  });
  await env.sql(`${bulkOrders(1, 3)}; UPDATE sales.orders SET created_at = now()`);
  // The deadline is set inside the search's own transaction, so it is ahead however slow the machine is.
  listings.mockImplementationOnce((work, options) =>
    local.engine.db.transaction(
      (tx) =>
        tx
          .run(`UPDATE sales.orders SET created_at = now() - interval '30 minutes' + interval '200 ms'`)
          .then(() => work(tx)),
      { ...options, readOnly: false },
    ),
  );

  poller.countWakeUps(100_000);

  await eventually(async () => expect(await Promise.all(['1', '2', '3'].map(own.status))).toEqual([1, 0, 4]));
  expect(batches[0].ids).toEqual(['1', '2', '3']);
});

test('a row that falls due during a slow backlog does not wait for its end', async () => {
  await env.sql(bulkOrders(10_001, 30_000));
  const batches = await poll({ sweepMs: 3_600_000, drain: true }, (ids) =>
    sleep(ids.length / 4).then(() => NOTHING),
  );
  await eventually(() => batches.length > 0);

  const id = await own.order({ age: '30 minutes' });

  await eventually(() => batches.some(({ ids }) => ids.includes(id)));
  const before = batches.slice(
    0,
    batches.findIndex(({ ids }) => ids.includes(id)),
  );
  expect(batches[1].ids.at(-1)).toBe('40000');
  expect(before.flatMap(({ ids }) => ids).length).toBeLessThan(30_000);
});
