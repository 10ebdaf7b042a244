import { randomUUID } from 'node:crypto';
import { stringify } from 'yaml';
import { retryUnrouted, retryWebhooks } from '../../src/admin/repair/retry-events';
import { endBackOff } from '../../src/admin/repair/retry-rows';
import { parseSettings } from '../../src/config/load-settings';
import { openDatabase } from '../../src/database/open';
import { storeParked } from '../../src/database/parked-messages';
import { pruneReplicas, readLiveReplicas, recordHeartbeat, removeReplica } from '../../src/database/replicas';
import { deleteCalls, endClaims, readCalls } from '../../src/events/calls/call-records';
import { giveBackRows, storeVerdict } from '../../src/events/claim-rows';
import { recordFailedAttempts, removeDelivered, restWebhook } from '../../src/events/deliveries';
import { markPaidLate, pruneMarks } from '../../src/events/late-payments/closes';
import { markUnrouted, removeRelayed } from '../../src/events/outbox';
import { endRetries, nextRetries } from '../../src/firing/claim-retries';
import { pruneHistory, pruneHolds, pruneMarkers } from '../../src/firing/prune';
import { sameReason, setAside } from '../../src/firing/set-aside';
import { pruneTimers } from '../../src/presets/timers/timers';
import { bindRule } from '../../src/rules/bind-rule';
import { onEachDatabase, RULE, unique, useTables } from './harness';

const DAY_S = 86_400;
const HOUR_MS = 3_600_000;

onEachDatabase((env) => {
  const shop = useTables(env);
  let db, store;
  beforeAll(async () => {
    db = openDatabase(env.databaseUrl);
    store = db.backend.store;
    await db.migrate();
  });
  afterEach(async () => {
    for (const table of ['outbox', 'history', 'holds', 'calls'])
      await env.sql(`DELETE FROM ${env.own(table)}`);
  });
  afterAll(() => db.close());

  const bind = (rule: object = RULE) =>
    bindRule(db, parseSettings(stringify({ rules: { close: rule } })).rules[0]);
  const hold = (rule, ids: string[], state = 'failed', more = {}) =>
    setAside({ db, observer: { held() {} } }, rule, {
      state,
      reasons: sameReason(ids, `it's $1 \\`),
      source: 'message',
      ...more,
    });
  const holds = () =>
    env.sql(`SELECT row_id AS id, state, attempts FROM ${env.own('holds')} ORDER BY row_id`);
  const column = async (name: string, table: string) =>
    (await env.sql(`SELECT ${name} AS found FROM ${env.own(table)} ORDER BY 1`)).map(({ found }) => found);
  const endHolds = () =>
    env.sql(`UPDATE ${env.own('holds')} SET until = ${env.ago(1)} WHERE until IS NOT NULL`);
  const ask = (rule, rows: object[]) =>
    db.transaction((tx) =>
      store.claimRows(
        tx,
        rule,
        rows.map((row) => ({ source: 'sweep', ...row })),
        HOUR_MS,
      ),
    );
  /** The results of six replicas that do the same at once. */
  const atOnce = async (work: () => Promise<unknown[]>) =>
    (await Promise.all(Array.from({ length: 6 }, work))).flat();

  /** History rows 1 to `count`, each for the row of that id. */
  async function addHistory(count: number, ageS: number) {
    await env.sql(`INSERT INTO ${env.own('history')} (event_id, rule, row_id, source, fired_at)
      SELECT ${env.pick({ postgres: 'gen_random_uuid()', mysql: 'uuid()' })}, 'close', n, 'sweep', ${env.ago(ageS)}
      FROM ${env.numbers(1, count)}`);
    return (await column('id', 'history')).slice(-count);
  }
  const addDeliveries = (webhook: string) =>
    env.sql(
      `INSERT INTO ${env.own('deliveries')} (history_id, webhook, retry_at) SELECT id, $1, fired_at FROM ${env.own('history')}`,
      [webhook],
    );

  test('a hold backs off, starts afresh for a new deadline, and is written only for a row that waits', async () => {
    const rule = await bind();
    const [id, paid] = [await shop.order(), await shop.order({ status: 1 })];
    const waitMs = async () => (await nextRetries(db, rule))[0].waitMs;

    expect(await hold(rule, [id, paid, '99'])).toBe(1);
    for (let more = 0; more < 7; more++) await hold(rule, [id]);
    expect(await holds()).toEqual([{ id, state: 'failed', attempts: 8 }]);
    expect(await column('reason', 'holds')).toEqual([`it's $1 \\`]);
    expect(await waitMs()).toBeGreaterThan(64_000);
    expect(await waitMs()).toBeLessThanOrEqual(128_000);

    await env.sql(`UPDATE orders SET created_at = ${env.ago(9000)} WHERE id = $1`, [id]);
    await hold(rule, [id], 'unconfirmed', { waitsMs: { [id]: HOUR_MS } });
    expect(await holds()).toEqual([{ id, state: 'unconfirmed', attempts: 1 }]);
    expect(await waitMs()).toBeGreaterThan(HOUR_MS / 2);
  });

  test('each retry goes to one replica, and its end deletes only the holds that were not renewed', async () => {
    const rule = await bind();
    const ids = await shop.orders(1200);
    await hold(rule, ids);
    await endHolds();

    expect(await store.claimRetries(db, rule, 'locked')).toEqual([]);
    const claims = await atOnce(() => store.claimRetries(db, rule, 'failed'));
    expect(claims.flatMap((claim) => claim.ids).sort()).toEqual(ids);

    await hold(rule, [ids[7]]);
    await Promise.all(claims.map(({ ids, claim }) => endRetries(db, rule, ids, claim)));
    expect(await holds()).toEqual([{ id: ids[7], state: 'failed', attempts: 2 }]);
  });

  test('one replica asks about a row, a lost claim stores nothing, and a "skip" stands', async () => {
    const rule = await bind();
    const ids = await shop.orders(10);
    const early = await shop.order({ age: 0 });

    const claims = await atOnce(() =>
      ask(
        rule,
        [...ids, early].map((id) => ({ id })),
      ),
    );
    expect(claims.map(({ row }) => row.id).sort()).toEqual(ids);

    const [skip, lost, ...others] = claims;
    await hold(rule, [lost.row.id]);
    expect((await storeVerdict(db, rule, [skip, lost], { state: 'skipped', reason: 'paid' })).ids).toEqual([
      skip.row.id,
    ]);
    await giveBackRows(db, rule, [lost, ...others]);
    expect(await hold(rule, [skip.row.id])).toBe(0);
    expect(await ask(rule, [skip.row])).toEqual([]);
    expect((await holds()).map(({ state }) => state).sort()).toEqual(['failed', 'skipped']);

    await endHolds();
    const [{ claim }] = await store.claimRetries(db, rule, 'failed');
    expect(await ask(rule, [{ id: lost.row.id, claim }])).toMatchObject([{ attempts: 1 }]);
  });

  test('one replica calls for a row, whatever its deadline, and one settles the call', async () => {
    const rule = await bind();
    const ids = await shop.orders(3);
    const open = () =>
      db.transaction((tx) =>
        store.openCalls(
          tx,
          rule,
          ids.map((id) => ({ id, source: 'sweep' })),
          HOUR_MS,
        ),
      );

    const calls = await atOnce(open);
    expect(calls.map(({ id, isFirst }) => [id, isFirst]).sort()).toEqual(ids.map((id) => [id, true]));

    await env.sql(`UPDATE orders SET status = 4 WHERE id = $1`, [ids[0]]);
    await env.sql(`UPDATE orders SET created_at = ${env.ago(9000)} WHERE id = $1`, [ids[1]]);
    expect(await open()).toEqual([]);
    const states = await readCalls(db, rule, 'status = 4', ids);
    expect(states.map(({ id, row, isOver }) => [id, row, isOver]).sort()).toEqual([
      [ids[0], 'done', false],
      [ids[1], 'neither', false],
      [ids[2], 'open', false],
    ]);

    await db.transaction((tx) =>
      endClaims(
        tx,
        rule,
        calls.map((call) => ({ ...call, busyMs: 0, watchMs: 0 })),
      ),
    );
    expect(await open()).toMatchObject([{ isFirst: false }, { isFirst: false }]);
    expect(
      await atOnce(async () => [...(await db.transaction((tx) => deleteCalls(tx, rule, calls)))]),
    ).toEqual([ids[0]]);
  });

  test('"retry rows" and the pruner tell the holds of waiting rows from the others', async () => {
    const rule = await bind();
    const ids = await shop.orders(2100);
    await hold(rule, ids, 'failed');
    await env.sql('UPDATE orders SET status = 1 WHERE id = $1', [ids[0]]);
    await env.sql(`UPDATE orders SET created_at = ${env.ago(0)} WHERE id = $1`, [ids[2099]]);
    await env.sql(`UPDATE ${env.own('holds')} SET state = 'skipped', until = NULL WHERE row_id = $1`, [
      ids[1],
    ]);
    await env.sql(
      `INSERT INTO ${env.own('holds')} (rule, row_id, due_value, state) VALUES ('close', 'another key', 1, 'failed')`,
    );

    expect(await endBackOff(db, rule, { ids: [], skipped: false })).toBe(2097);
    expect(await endBackOff(db, rule, { ids: [`0${ids[1]}`, ids[0], 'x'], skipped: true })).toBe(1);
    await pruneHolds(db, rule, HOUR_MS);
    expect(await column('row_id', 'holds')).toEqual(ids.slice(1, -1));
  });

  test('each batch of events goes to one relay, and those without a queue wait for "retry events"', async () => {
    const historyIds = env.pick({ postgres: `'{7,9007199254740}'`, mysql: `'[7,9007199254740]'` });
    await env.sql(`INSERT INTO ${env.own('outbox')} (event, history_ids, created_at, relay_at)
                   SELECT 'a', ${historyIds}, ${env.ago(600)}, ${env.ago(600)} FROM ${env.numbers(1, 30)}`);

    const batches = await atOnce(() => store.claimOutbox(db, 40, HOUR_MS));
    const ids = batches.map(({ id }) => id);
    expect([...ids].sort()).toEqual((await column('id', 'outbox')).sort());
    expect(batches[0]).toMatchObject({ event: 'a', historyIds: ['7', '9007199254740'] });

    await removeRelayed(db, ids.slice(3));
    await markUnrouted(db, ids.slice(0, 3));
    expect([await retryUnrouted(db, { type: 'A' }), await retryUnrouted(db, { withinMs: 1000 })]).toEqual([
      0, 0,
    ]);
    expect(await retryUnrouted(db, { type: 'a', withinMs: HOUR_MS })).toBe(6);
    expect(await store.claimOutbox(db, 40, HOUR_MS)).toHaveLength(3);
  });

  test('each delivery goes to one sender, none while its webhook rests, and "retry webhooks" revives it', async () => {
    const ids = await addHistory(60, 1);
    await addDeliveries('erp');
    const claim = () =>
      store.claimDeliveries(db, 'erp', { total: 16, retries: 16, retriesFirst: false }, HOUR_MS);

    expect((await atOnce(claim)).map(({ historyId }) => historyId).sort()).toEqual([...ids].sort());
    await removeDelivered(db, 'erp', ids.slice(3));
    await recordFailedAttempts(db, 'erp', [{ historyId: ids[0], reason: 'for good', waitMs: null }]);
    await recordFailedAttempts(db, 'erp', [
      { historyId: ids[1], reason: "it's $3", waitMs: 0 },
      { historyId: ids[2], reason: 'later', waitMs: HOUR_MS + 0.5 },
    ]);
    expect(await column('reason', 'deliveries')).toEqual(['for good', "it's $3", 'later']);
    for (const [restMs, reason] of [
      [1, 'a'],
      [HOUR_MS, 'b'],
      [1, 'c'],
    ])
      await restWebhook(db, 'erp', restMs, reason);
    expect([await claim(), await column('reason', 'webhook_rests')]).toEqual([[], ['b']]);
    for (const [restMs, reason] of [
      [null, 'gone'],
      [2 * HOUR_MS, 'd'],
    ])
      await restWebhook(db, 'erp', restMs, reason);
    expect(await column('reason', 'webhook_rests')).toEqual(['gone']);

    expect(await retryWebhooks(db, ['erp'])).toBe(3);
    expect((await claim()).map(({ attempts }) => attempts).sort()).toEqual([0, 1, 1]);
  });

  test('deleting from a small table does not wait for a row that another replica has locked', async () => {
    const [locked, ...ids] = await addHistory(4, 1);
    await addDeliveries('erp');
    const other = await env.connect();
    await other.query('BEGIN');
    await other.query(
      `UPDATE ${env.own('deliveries')} SET attempts = 1 WHERE history_id = $1 AND webhook = 'erp'`,
      [locked],
    );

    await removeDelivered(db, 'erp', ids).finally(() => other.query('ROLLBACK'));

    expect(await column('history_id', 'deliveries')).toEqual([locked]);
  });

  test('old history is pruned, unless its event is still on its way', async () => {
    await addHistory(1, 2 * DAY_S);
    await addDeliveries('erp');
    await addHistory(1, 3 * DAY_S);
    await env.sql(`INSERT INTO ${env.own('outbox')} (event, history_ids, created_at, relay_at)
                   SELECT 'a', '${env.pick({ postgres: '{}', mysql: '[]' })}', fired_at, CASE WHEN fired_at < ${env.ago(2.5 * DAY_S)} THEN fired_at END
                   FROM ${env.own('history')}`);
    const kept = await column('id', 'history');
    await addHistory(5100, DAY_S);
    kept.push(...(await addHistory(1, 1)));

    await pruneHistory(db, HOUR_MS, new AbortController().signal);

    expect(await column('id', 'history')).toEqual(kept);
    expect(await column('id', 'outbox')).toHaveLength(1);
  });

  test('old markers are pruned, and the rule is barred from their deadlines for good', async () => {
    const rule = await bind({ table: 'orders', due: 'created_at', when: 'status = 0', event: 'reminded' });
    const mark = (value: string) =>
      env.sql(`INSERT INTO ${env.own('markers')} VALUES ('close', '1', ${value})`);
    const barredUpTo = async () => (await column('pruned_up_to', 'rule_states')).map(Number);
    for (const value of ['1000', '1700000000.123456', String(Date.now() / 1000)]) await mark(value);

    await pruneMarkers(db, rule, HOUR_MS);
    await mark('2000');
    await pruneMarkers(db, rule, HOUR_MS);

    expect(await column('row_id', 'markers')).toHaveLength(1);
    expect(await barredUpTo()).toEqual([1700000000.123456]);
  });

  test('a late payment is marked once, for the latest close of its row', async () => {
    await addHistory(2, 60);
    const [latest] = await addHistory(2, 30);
    const range = { afterId: 0n, lastId: BigInt(latest) };

    expect(await atOnce(() => db.transaction((tx) => markPaidLate(tx, 'close', ['1'], range)))).toMatchObject(
      [{ rowId: '1' }],
    );

    await env.sql(`UPDATE ${env.own('late_payments')} SET noticed_at = ${env.ago(2 * DAY_S)}`);
    await pruneMarks(db, 'close');
    expect(await column('history_id', 'late_payments')).toEqual([latest]);
    await env.sql(`DELETE FROM ${env.own('history')}`);
    await pruneMarks(db, 'close');
    expect(await column('history_id', 'late_payments')).toEqual([]);
  });

  test('a timer that has fired starts again only if something about it changes, and is pruned', async () => {
    const at = new Date('2031-01-02T03:04:05.678Z');
    const put = (key: string, data: string | null) =>
      db.transaction((tx) => store.putTimer(tx, { key, event: 'e', data, deadline: { at } }));
    for (const key of ['a', 'A', 'a ']) await put(key, null);
    await env.sql(`UPDATE ${env.own('timers')} SET fired_at = ${env.ago(DAY_S)}`);

    expect(await put('a', null)).toMatchObject({ dueAtMs: at.getTime(), firedAtMs: expect.any(Number) });
    expect(await put('A', '1')).toMatchObject({ firedAtMs: null });
    await pruneTimers(db, HOUR_MS);
    expect(await column('data', 'timers')).toEqual(['1']);
  });

  test('a heartbeat lists its replica, and forgets those that died long ago', async () => {
    const [dead, live] = [randomUUID(), randomUUID()];
    const replica = {
      name: unique('host'),
      vhost: null,
      rules: [{ name: 'close', table: 'orders', digest: 'd' }],
    };
    for (const id of [dead, live]) await recordHeartbeat(db, id, replica);
    await env.sql(`UPDATE ${env.own('replicas')} SET seen_at = ${env.ago(DAY_S)}`);

    await recordHeartbeat(db, live, replica);
    await pruneReplicas(db);

    expect([await readLiveReplicas(db), await column('id', 'replicas')]).toEqual([[replica], [live]]);
    await removeReplica(db, live);
    expect(await readLiveReplicas(db)).toEqual([]);
  });

  test('a parked message keeps every byte', async () => {
    const body = Buffer.from(Array.from({ length: 256 }, (_, byte) => byte));

    await storeParked(db, body, '{"a":"`order_timeout_é😀"}', 'why?');

    const [parked] = await db.transaction(({ models }) => models.parkedMessage.findMany());
    expect([Buffer.from(parked.body), parked.properties]).toEqual([body, '{"a":"`order_timeout_é😀"}']);
    expect(Math.abs(parked.parkedAt - Date.now())).toBeLessThan(HOUR_MS / 2);
  });
});
