import { tryRule } from '../../src/admin/effects/try-rule';
import { openDatabase } from '../../src/database/open';
import { findDue } from '../../src/firing/find-due';
import { fire } from '../../src/firing/fire';
import { pause, resume } from '../../src/admin/acts/pause';
import { readRowStates } from '../../src/firing/row-state';
import { openEngine } from '../support/engine';
import { historyOf, onEachDatabase, RULE, useTables } from './harness';

const [RELEASE] = RULE.release;

onEachDatabase((env) => {
  const shop = useTables(env);
  let local;
  beforeAll(async () => {
    local = await openEngine(env);
  });
  afterAll(() => local.close());

  async function fireAll(ids: string[], changes = {}, name = 'close') {
    const rule = await local.bind({ ...RULE, ...changes }, name);
    return (await fire(local.engine, rule, ids, 'sweep')).fired.map(({ id }) => id).sort();
  }
  const releasing = (changes: object) => ({ release: [{ ...RELEASE, ...changes }] });
  const holdOf = async (id: string) =>
    (await env.sql(`SELECT state, reason FROM ${env.own('holds')} WHERE row_id = $1`, [id]))[0];
  const warningsOf = async (id: string) =>
    (
      await env.sql(
        `SELECT kind FROM ${env.own('release_warnings')} JOIN ${env.own('history')} h ON h.id = history_id WHERE row_id = $1`,
        [id],
      )
    ).map(({ kind }) => kind);

  test('only due and eligible orders close, once, and history says what went back', async () => {
    const sku = `it's "tea" \\ $1 茶`;
    const ids = [
      await shop.order({ sku }),
      await shop.order({ sku, age: 0 }),
      await shop.order({ sku, method: 'cash' }),
    ];

    expect([await fireAll(ids), await fireAll(ids)]).toEqual([[ids[0]], []]);

    expect(await shop.stock(sku)).toEqual({ locked: 4, available: 2 });
    const released = [{ to: expect.stringMatching(/\.stock$/), lines: [{ sku, quantity: 2 }] }];
    expect(await historyOf(env, ids[0])).toMatchObject([{ event: 'order.closed', released }]);
    const { rows } = await readRowStates(local.engine, await local.bind(RULE), ids, 'read');
    expect(ids.map((id) => rows.get(id).state)).toEqual(['ineligible', 'waiting', 'ineligible']);
  });

  test.each([
    ['a view', { from: 'doubled' }, 4],
    [
      'a query',
      { from: { sql: 'SELECT order_id, sku_code, sum(qty) * 2 AS qty FROM order_lines GROUP BY 1, 2' } },
      4,
    ],
    ['a fixed quantity', { quantity: 1 }, 1],
    ['lines that `where` leaves out', { where: 'qty > 2' }, 0],
    ['a row that `stockWhere` takes', { stockWhere: 'stock.available = 0' }, 2],
    ['a row that `stockWhere` leaves out', { stockWhere: 'available > 0' }, 0],
  ])('a release from %s', async (_, changes, available) => {
    await env.sql(
      'CREATE OR REPLACE VIEW doubled AS SELECT order_id, sku_code, qty * 2 AS qty FROM order_lines',
    );
    const id = await shop.order();

    expect(await fireAll([id], releasing({ subtract: undefined, ...changes }))).toEqual([id]);

    expect(await shop.stock(`sku-${id}`)).toEqual({ locked: 2, available });
    expect((await historyOf(env, id))[0].unmatched).toBeNull();
  });

  test('lines are found by order number, and keys that name one stock row are added up exactly', async () => {
    await env.sql(`CREATE TABLE bins (id int PRIMARY KEY, code int, place int, kg decimal(30, 3), seen decimal(30, 3));
      INSERT INTO bins VALUES (1, 7, NULL, 100000000000000000000, 0), (2, 7, 1, 0, 0);
      CREATE UNIQUE INDEX by_note ON orders (note);
      CREATE TABLE weighed (sn varchar(200), code varchar(9), place int, kg decimal(9, 3));
      INSERT INTO weighed VALUES ('A', '7', NULL, 0.1), ('B', '07', NULL, 0.2), ('C', '7', NULL, 5)`);
    const ids = [await shop.order({ note: 'A' }), await shop.order({ note: 'B' })];
    const match = { code: 'code', place: 'place' };
    const release = { from: 'weighed', order: { sn: 'note' }, quantity: 'kg', to: 'bins', match, add: 'kg' };

    expect(await fireAll(ids, { release: [{ ...release, set: 'seen = kg' }] })).toEqual(ids);

    expect(await env.sql('SELECT kg, seen FROM bins ORDER BY id')).toEqual([
      { kg: '100000000000000000000.300', seen: '100000000000000000000.000' },
      { kg: '0.000', seen: '0.000' },
    ]);
  });

  test('orders without lines, without a stock row or with a lost fraction close with a warning', async () => {
    const ids = [await shop.order(), await shop.order(), await shop.order()];
    await env.sql(
      `DELETE FROM order_lines WHERE order_id = ${ids[0]}; DELETE FROM stock WHERE sku = 'sku-${ids[1]}'`,
    );
    const from = { sql: 'SELECT order_id, sku_code, qty * 0.7 AS qty FROM order_lines' };

    expect(await fireAll(ids, releasing({ from }))).toEqual(ids);

    expect(await Promise.all(ids.map(warningsOf))).toEqual([
      ['no_lines'],
      ['no_stock_row'],
      ['fraction_lost'],
    ]);
    const [{ unmatched }] = await historyOf(env, ids[1]);
    expect(unmatched).toMatchObject([{ lines: [{ sku: `sku-${ids[1]}`, quantity: 1.4 }] }]);
  });

  test.each([
    ['note', 'int', -1],
    ['zero', 'int', 0],
    ['fail', 'int', 1],
    ...(env.isMysql ? [['note', 'int unsigned', 0]] : []),
  ])('belowZero: %s leaves a short %s at %d', async (belowZero, type, left) => {
    const id = await shop.order();
    await env.sql(`CREATE TABLE short${id} (sku varchar(64) PRIMARY KEY, locked ${type}, available ${type});
      INSERT INTO short${id} VALUES ('sku-${id}', 1, 0)`);

    const fired = await fireAll([id], releasing({ to: `short${id}`, belowZero }));

    expect(await env.sql(`SELECT locked FROM short${id}`)).toEqual([{ locked: left }]);
    expect([fired, await warningsOf(id), (await holdOf(id))?.state]).toEqual(
      belowZero === 'fail' ? [[], [], 'failed'] : [[id], ['below_zero'], undefined],
    );
  });

  test('`then` gets the ids of the orders that closed, and `data` is stored unless it is too large', async () => {
    await env.sql('CREATE TABLE coupons (id int PRIMARY KEY, used int); CREATE TABLE log (id bigint)');
    const ids = [
      await shop.order({ note: '"é"' }),
      await shop.order({ note: 'big' }),
      await shop.order({ age: 0 }),
    ];
    await env.sql(`INSERT INTO coupons VALUES ${ids.map((id) => `(${id}, 1)`)}`);
    const then = [
      'UPDATE coupons SET used = 0 WHERE id IN ($ids)',
      'INSERT INTO log SELECT id FROM orders WHERE id IN ($ids)',
    ];
    const data = { note: `CASE WHEN note = 'big' THEN repeat('x', 20000) ELSE note END`, status: 'status' };

    expect(await fireAll(ids, { then, data })).toEqual([ids[0]]);

    expect(await env.sql('SELECT used FROM coupons ORDER BY id')).toEqual([
      { used: 0 },
      { used: 1 },
      { used: 1 },
    ]);
    expect(await env.sql('SELECT id FROM log')).toEqual([{ id: ids[0] }]);
    expect((await historyOf(env, ids[0]))[0].data).toEqual({ note: '"é"', status: 4 });
    expect((await holdOf(ids[1])).reason).toContain('bytes of JSON');
    const { rows } = await readRowStates(local.engine, await local.bind(RULE), [ids[1]], 'read');
    expect(rows.get(ids[1])).toMatchObject({ state: 'due', hold: { state: 'failed', attempts: 1 } });
  });

  test('a rule without `set` fires once for each deadline', async () => {
    const id = await shop.order();
    const remind = () => fireAll([id], { set: undefined, release: undefined }, 'remind');

    expect([await remind(), await remind()]).toEqual([[id], []]);
    await env.sql(`UPDATE orders SET created_at = ${env.ago(3600)} WHERE id = $1`, [id]);
    expect([await remind(), await remind()]).toEqual([[id], []]);
  });

  test('a `set` that leaves `when` true is rolled back', async () => {
    const id = await shop.order();

    expect(await fireAll([id], { set: `note = 'again'` })).toEqual([]);

    expect((await holdOf(id)).reason).toContain('leaves "when" true');
    expect(await shop.stock(`sku-${id}`)).toEqual({ locked: 2, available: 0 });
  });

  test('large batches close around a locked stock row, each order once', async () => {
    const [free, stuck] = [await shop.orders(1400, { sku: 'free' }), await shop.orders(20, { sku: 'stuck' })];
    const rule = await local.bind(RULE);
    const holder = await env.connect();
    await holder.query(`BEGIN; SELECT sku FROM stock WHERE sku = 'stuck' FOR UPDATE`);

    for (const ids of [free.slice(0, 700), free.slice(700)])
      await fire(local.engine, rule, [...stuck, ...ids], 'sweep', { retry: { queueMs: 50 } });

    await holder.query('COMMIT');
    expect(await shop.stock('free')).toEqual({ locked: 0, available: 1400 });
    expect(await shop.stock('stuck')).toEqual({ locked: 20, available: 0 });
    expect(await holdOf(stuck[0])).toEqual({
      state: 'locked',
      reason: expect.stringContaining('stock: stuck'),
    });
  });

  test('a key of several columns names one order', async () => {
    await env.sql(`CREATE TABLE pairs (shop varchar(9), id bigint, status int, created_at ${env.instant} NULL, PRIMARY KEY (shop, id));
      CREATE TABLE pair_lines (shop varchar(9), order_id bigint, sku_code varchar(64), qty int);
      INSERT INTO pairs VALUES ('a', 1, 0, ${env.ago(3600)}), ('b', 1, 0, ${env.ago(0)});
      INSERT INTO pair_lines VALUES ('a', 1, 'pair', 1), ('b', 1, 'pair', 2); INSERT INTO stock VALUES ('pair', 3, 0)`);
    const rule = { table: 'pairs', when: 'status = 0' };
    const release = (order: unknown) => releasing({ from: 'pair_lines', order });
    const bound = await local.bind({
      ...RULE,
      ...rule,
      id: ['shop', 'id'],
      ...release({ shop: 'shop', order_id: 'id' }),
    });

    const { fired } = await fire(local.engine, bound, ['["a","1"]', '["b","1"]'], 'sweep');

    expect(fired.map(({ id }) => id)).toEqual(['["a","1"]']);
    expect(await shop.stock('pair')).toEqual({ locked: 2, available: 1 });
  });

  test('`then` refuses an id that names two rows', async () => {
    const partitions = env.pick({
      postgres: `PARTITION BY RANGE (created_at); CREATE TABLE twins_all PARTITION OF twins DEFAULT`,
      mysql: 'PARTITION BY KEY (created_at) PARTITIONS 2',
    });
    await env.sql(`CREATE TABLE twins (id bigint, status int, created_at ${env.instant}, PRIMARY KEY (id, created_at)) ${partitions};
      INSERT INTO twins VALUES (6, 0, ${env.ago(3600)}), (6, 0, ${env.ago(0)})`);
    const rule = { table: 'twins', id: 'id', when: 'status = 0', release: undefined };

    expect(
      await fireAll(['6'], { ...rule, then: ['DELETE FROM payments WHERE order_id IN ($ids)'] }, 'twins'),
    ).toEqual([]);

    expect((await holdOf('6')).reason).toContain('names several rows');
  });

  test('nothing fires while paused', async () => {
    const id = await shop.order();
    await pause(local.engine.db, undefined, { via: 'cli' });
    await pause(local.engine.db, undefined, { via: 'cli' });
    const outcome = await fire(local.engine, await local.bind(RULE), [id], 'sweep');
    await resume(local.engine.db, {}, { via: 'cli' });

    expect([outcome.paused, outcome.fired, await fireAll([id])]).toEqual([true, [], [id]]);
  });

  test.each([false, true])(
    'pages meet each row of one deadline once (newest first: %s)',
    async (newestFirst) => {
      const ids = await shop.orders(25);
      const soon = await shop.order({ age: 20 * 60 });
      const rule = await local.bind({ ...RULE, when: `status = 0 AND id >= ${ids[0]}` });
      const seen = { due: [], upcoming: [] };

      let after;
      do {
        const page = await findDue(
          local.engine,
          rule,
          { marginMs: -3_600_000, limit: 7, newestFirst, after },
          'sweep',
        );
        seen.due.push(...page.due);
        seen.upcoming.push(
          ...page.upcoming.map(({ id, dueAtMs }) => [
            id,
            Math.ceil((dueAtMs - page.clockAheadMs - performance.now()) / 3e5),
          ]),
        );
        after = page.next;
      } while (after);

      expect([seen.due.sort(), seen.upcoming]).toEqual([ids, [[soon, 2]]]);
    },
  );

  test.each([true, false])('a trial shows the effects and keeps none (migrated: %s)', async (migrated) => {
    const id = await shop.order();
    const db = openDatabase(env.databaseUrl, { namespace: migrated ? undefined : 'fresh' });
    const then = ['UPDATE orders SET note = status WHERE id IN ($ids)'];
    const rule = { ...(await local.bind({ ...RULE, then, data: { id: 'id' } })), own: db.own };

    const trials = await tryRule({ db, rule, migrated }, [id]).finally(() => db.close());

    const effects = {
      rows: [{ id, before: { status: '0', note: null }, after: { status: '4', note: '4' } }],
      stock: [{ quantity: '2', before: { locked: '2' }, after: { locked: '0', available: '2' } }],
      followUps: [{ rowsTouched: 1 }],
    };
    expect(trials).toMatchObject([{ effects }]);
    expect([await shop.status(id), await historyOf(env, id)]).toEqual([0, []]);
  });
});
