import { eventually, firingOf, historyOf, MESSAGES_ONLY, metric, useEnvironment } from '../support';

const env = useEnvironment();
let service;

const SCHEMA = `
  CREATE TABLE orders (id int PRIMARY KEY, number text UNIQUE, rule text, status text DEFAULT 'open',
    due timestamptz DEFAULT now(), cart jsonb);
  CREATE TABLE lines (order_id int, sku text, qty numeric, parent int, deleted_at timestamptz);
  CREATE TABLE products (sku text, reserved int DEFAULT 0, free int DEFAULT 0, tracked boolean DEFAULT true, deleted_at timestamptz);
  CREATE UNIQUE INDEX ON products (sku) WHERE deleted_at IS NULL;
  CREATE VIEW summed AS SELECT number, sku, sum(qty) AS qty FROM lines JOIN orders ON id = order_id GROUP BY 1, 2;
  CREATE SCHEMA extensions;
  CREATE EXTENSION citext SCHEMA extensions;
  CREATE TABLE cased (sku extensions.citext PRIMARY KEY, free int DEFAULT 0);
  CREATE TABLE dated (id int, rule text, status text, due timestamptz) PARTITION BY RANGE (due);
  CREATE TABLE dated_all PARTITION OF dated DEFAULT`;

const RELEASE = {
  from: 'lines',
  order: 'order_id',
  quantity: 'qty',
  to: 'products',
  match: { sku: 'sku' },
  add: 'free',
};
const RELEASES = {
  plain: { subtract: 'reserved' },
  live: { where: 'lines.deleted_at IS NULL AND parent IS NULL' },
  view: { from: 'summed', order: { number: 'number' } },
  query: {
    from: {
      sql: `SELECT id, key AS sku, value::int AS "Qty" FROM orders, jsonb_each_text(cart) -- one line for each key`,
    },
    order: 'id',
    where: `line.sku <> 'q-gift'`,
  },
  tracked: { stockWhere: 'deleted_at IS NULL AND tracked AND free <> -1' },
  named: { stockWhere: 'products.tracked' },
  cased: { to: 'cased' },
  zero: { subtract: 'reserved', belowZero: 'zero' },
  fail: { subtract: 'reserved', belowZero: 'fail' },
  dated: {},
};
const rules = Object.fromEntries(
  Object.entries(RELEASES).map(([name, release]) => [
    name,
    {
      table: name === 'dated' ? 'dated' : 'orders',
      due: 'due',
      when: `status = 'open' AND rule = '${name}'`,
      set: `status = 'closed'`,
      release: [{ ...RELEASE, ...release }],
    },
  ]),
);
const config = { ...MESSAGES_ONLY, defaultTable: 'orders', rules };

beforeAll(async () => {
  await env.sql(SCHEMA);
  service = await env.serve({ config });
});

/** Places the orders, and wakes them in one batch. `lines` is SQL for (order_id, sku, qty, parent, deleted_at). */
async function close(rule: string, ids: number[], lines?: string) {
  await env.sql(`INSERT INTO orders (id, number, rule) SELECT id, 'N' || id, $2 FROM unnest($1::int[]) id`, [
    ids,
    rule,
  ]);
  if (lines) await env.sql(`INSERT INTO lines VALUES ${lines}`);
  await env.publish({ rule, orderIds: ids });
  await firingOf(env, String(ids[0]), rule);
}
const stock = async (sku: string) =>
  (await env.sql('SELECT reserved, free FROM products WHERE sku = $1 ORDER BY deleted_at DESC', [sku])).map(
    Object.values,
  );
const explain = async (id: number) => (await service.request('GET', `/v1/explain?id=${id}`)).body;
const warningsOf = async (id: number) => (await explain(id)).history.flatMap((step) => step.warnings);
const warning = (kind: string, sku: string, quantity: number) => ({
  kind,
  lines: [{ to: 'public.products', lines: [{ sku, quantity }] }],
});

test('"where" leaves out a soft-deleted line and a child line', async () => {
  await env.sql(`INSERT INTO products (sku) VALUES ('live')`);

  await close(
    'live',
    [1],
    `(1, 'live', 2, NULL, NULL), (1, 'live', 3, NULL, now()), (1, 'live', 2, 1, NULL)`,
  );

  expect(await stock('live')).toEqual([[0, 2]]);
  expect(await warningsOf(1)).toEqual([]);
});

test('lines come from a view, or from a query', async () => {
  await env.sql(`INSERT INTO products (sku) VALUES ('view'), ('q-mug'), ('q-gift');
    INSERT INTO orders (id, rule, cart) VALUES (3, 'query', '{"q-mug": 4, "q-gift": 1}'), (4, 'other', '{"q-mug": 9}')`);

  await close('view', [2], `(2, 'view', 2), (2, 'view', 3), (4, 'view', 9)`);
  await env.publish({ rule: 'query', orderId: 3 });
  await firingOf(env, '3', 'query');

  expect([await stock('view'), await stock('q-mug'), await stock('q-gift')]).toEqual([
    [[0, 5]],
    [[0, 4]],
    [[0, 0]],
  ]);
});

test('"stockWhere" passes over a deleted twin, an untracked product and an unlimited one, without a warning', async () => {
  await env.sql(`INSERT INTO products (sku, free, tracked, deleted_at) VALUES
    ('twin', 0, true, NULL), ('twin', 0, true, now()), ('untracked', 0, false, NULL), ('unlimited', -1, true, NULL), ('kept', 0, true, NULL)`);

  await close('tracked', [5], `(5, 'twin', 2), (5, 'untracked', 1), (5, 'unlimited', 1)`);
  await close('named', [6], `(6, 'untracked', 1), (6, 'kept', 3)`);

  expect(await stock('twin')).toEqual([
    [0, 2],
    [0, 0],
  ]);
  expect([await stock('untracked'), await stock('unlimited'), await stock('kept')]).toEqual([
    [[0, 0]],
    [[0, -1]],
    [[0, 3]],
  ]);
  expect([await warningsOf(5), await warningsOf(6)]).toEqual([[], []]);
});

test('a citext stock key off the search path matches in any letter case', async () => {
  await env.sql(`INSERT INTO cased VALUES ('Mug')`);

  await close('cased', [7], `(7, 'MUG', 1), (7, 'mug', 2)`);

  expect(await env.sql('SELECT free FROM cased')).toEqual([{ free: 3 }]);
});

test('"belowZero: zero" stops at zero, and says so', async () => {
  await env.sql(`INSERT INTO products (sku, reserved) VALUES ('floor', 1), ('enough', 2), ('none', NULL)`);

  await close('zero', [10], `(10, 'floor', 3), (10, 'enough', 2), (10, 'none', 1)`);

  expect([await stock('floor'), await stock('enough'), await stock('none')]).toEqual([
    [[0, 3]],
    [[0, 2]],
    [[null, 1]],
  ]);
  expect(await warningsOf(10)).toEqual([warning('below_zero', 'floor', 3)]);
});

test('"belowZero: fail" fails only the order that does not fit, until the count is mended', async () => {
  await env.sql(`INSERT INTO products (sku, reserved) VALUES ('strict', 3)`);

  await close('fail', [11, 12, 13], `(11, 'strict', 1), (12, 'strict', 5), (13, 'strict', 1)`);
  await firingOf(env, '13', 'fail');

  await eventually(async () =>
    expect((await explain(12)).rules.find(({ rule }) => rule === 'fail')).toMatchObject({
      code: 'failed',
      failure: { reason: expect.stringMatching(/below zero/) },
    }),
  );
  expect(await stock('strict')).toEqual([[1, 2]]);

  await env.sql(`UPDATE products SET reserved = 5 WHERE sku = 'strict'`);
  await firingOf(env, '12', 'fail');
  expect(await stock('strict')).toEqual([[0, 7]]);
});

test('an id that comes to name two rows of a partitioned table fails, and releases nothing', async () => {
  await env.sql(`INSERT INTO products (sku) VALUES ('dated');
    INSERT INTO dated VALUES (20, 'dated', 'open', now()), (20, 'dated', 'paid', now() - interval '1 year'), (21, 'dated', 'open', now()),
      (22, 'dated', 'open', now()), (22, 'dated', 'open', now() - interval '1 hour');
    INSERT INTO lines VALUES (20, 'dated', 2), (20, 'dated', 5), (21, 'dated', 1)`);

  await env.publish({ rule: 'dated', orderIds: [20, 21, 22] });
  await firingOf(env, '21', 'dated');

  await eventually(async () => {
    const holds = await env.sql(
      `SELECT row_id, state, reason FROM order_timeout.holds WHERE rule = 'dated' ORDER BY 1`,
    );
    const reason = expect.stringMatching(/several rows/);
    expect(holds).toEqual(['20', '22'].map((row_id) => ({ row_id, state: 'failed', reason })));
  });
  expect(await historyOf(env, '20')).toEqual([]);
  expect(await stock('dated')).toEqual([[0, 1]]);
});

test('no lines, no stock row, a count below zero and a lost fraction are each reported for their own order', async () => {
  await env.sql(`INSERT INTO products (sku, reserved) VALUES ('short', 2), ('cheese', 5)`);
  const kinds = ['no_lines', 'no_stock_row', 'below_zero', 'fraction_lost'];
  const counts = () =>
    Promise.all(
      kinds.map((kind) => metric(service, 'release_warnings_total', `rule="plain",kind="${kind}"`)),
    );
  expect(await counts()).toEqual([0, 0, 0, 0]);

  await close(
    'plain',
    [30, 31, 32, 33, 34],
    `(31, 'gone', 1), (32, 'short', 3), (33, 'cheese', 0.4), (34, 'cheese', 1)`,
  );

  await eventually(async () => expect(await counts()).toEqual([1, 1, 1, 1]));
  expect(await stock('short')).toEqual([[-1, 3]]);
  expect(await Promise.all([30, 31, 32, 33, 34].map(warningsOf))).toEqual([
    [{ kind: 'no_lines', lines: [] }],
    [warning('no_stock_row', 'gone', 1)],
    [warning('below_zero', 'short', 3)],
    [warning('fraction_lost', 'cheese', 0.4)],
    [],
  ]);
  const [status, explained] = await Promise.all([
    env.cli(['status', '--json'], { config }),
    env.cli(['explain', '32'], { config }),
  ]);
  expect(status.code).toBe(1);
  const problems = JSON.parse(status.stdout).problems.filter(({ subject }) => subject === 'plain');
  expect(Object.fromEntries(problems.map(({ code, detail }) => [code, detail]))).toEqual({
    release_no_lines: '30',
    release_no_stock_row: '31',
    release_below_zero: '32',
    release_fraction_lost: '33',
  });
  expect(explained.stdout).toMatch(/below zero +3 × short in public\.products/);
});
