import { useEnvironment } from '../support';

const env = useEnvironment();

async function doctor(rules) {
  const config = { defaultTable: Object.values<{ table: string }>(rules)[0].table, rules };
  const { findings } = JSON.parse((await env.cli(['doctor', '--json'], { config })).stdout);
  /** What it has against a rule, each as "level: message fix". */
  return (name: string) =>
    findings
      .filter(({ subject, level }) => subject.split('.')[1] === name && level !== 'ok')
      .map(({ level, message, fix }) => `${level}: ${message} ${fix}`);
}

/** Gives each case its own schema, written `@`, and runs `doctor` once on all their rules. */
function useCases(tables: string, base: object, cases: Record<string, [string, object, ...RegExp[]]>) {
  const inSchema = (value: unknown, name: string) => JSON.parse(JSON.stringify(value).replaceAll('@', name));
  const rules = Object.fromEntries(
    Object.entries(cases).map(([name, [, change]]) => [name, inSchema({ ...base, ...change }, name)]),
  );
  const run = { rules, about: (_name: string): string[] => [] };
  beforeAll(async () => {
    for (const [name, [sql]] of Object.entries(cases))
      await env.sql(inSchema(`CREATE SCHEMA @; ${tables}; ${sql}`, name));
    run.about = await doctor(rules);
  }, 120_000);
  test.each(Object.entries(cases))('%s', (name, [, , ...expected]) => {
    expect(run.about(name)).toEqual(expected.map((text) => expect.stringMatching(text)));
  });
  return run;
}

const RULE = {
  table: '@.orders',
  due: { column: 'created_at', after: '30m' },
  when: 'status = 0 AND deleted_at IS NULL',
  set: 'status = 4',
};
const RELEASE = {
  from: '@.lines',
  order: 'order_id',
  quantity: 'qty',
  to: '@.stock',
  match: { sku: 'sku' },
  subtract: 'reserved',
};
const release = (change: object) => ({ release: [{ ...RELEASE, ...change }] });
const TABLES = `
  CREATE TABLE @.orders (id bigint PRIMARY KEY, order_no bigint UNIQUE, tenant int DEFAULT 1, status int DEFAULT 0, note text,
                         created_at timestamptz DEFAULT now(), extended timestamptz, paid_at timestamptz, deleted_at timestamptz);
  CREATE TABLE @.lines (order_id bigint, tenant int DEFAULT 1, sku text, qty int);
  CREATE TABLE @.stock (sku text CONSTRAINT one UNIQUE, reserved int, available int DEFAULT 0)`;
const OPEN_INDEX = 'CREATE INDEX ON @.orders (created_at) WHERE status = 0';

describe('indexes', () => {
  const many = (status = '(id % 100 > 0)::int') =>
    `INSERT INTO @.orders (id, status, paid_at, created_at)
     SELECT id, ${status}, CASE WHEN id % 100 > 0 THEN now() END, now() - id * interval '1 second' FROM generate_series(1, 15000) id;
     ANALYZE @.orders`;
  const index = (definition: string, status?: string) =>
    `CREATE INDEX ON @.orders ${definition}; ${many(status)}`;
  const wanted =
    /^warning: no index serves the sweep.*\("created_at"\) WHERE status = 0 AND deleted_at IS NULL;$/;
  const perMerchant = {
    due: {
      column: 'created_at',
      after: { sql: 'SELECT minutes FROM @.merchants m WHERE m.id = orders.tenant', unit: 'm' },
    },
  };
  const merchants =
    'CREATE TABLE @.merchants (id int PRIMARY KEY, minutes int); INSERT INTO @.merchants SELECT generate_series(0, 100), 30';
  const ofLines = /^warning: no index finds an order's rows in \w+\.lines.*\(.*order_id"?\);$/;
  const run = useCases(TABLES, RULE, {
    unrelated_partial: [index('(note) WHERE deleted_at IS NULL'), {}, wanted],
    closed_included: [index('(created_at) WHERE deleted_at IS NULL'), {}, wanted],
    status_last: [index('(created_at, status)'), {}, wanted],
    tenant_first: [index('(tenant, status, created_at)'), {}, wanted],
    many_open: [index('(status)', '0'), {}, wanted],
    paid_included: [
      index('(created_at) WHERE extended IS NULL'),
      { when: 'extended IS NULL AND paid_at IS NULL', set: 'extended = now()' },
      /WHERE extended IS NULL AND paid_at IS NULL;/,
    ],
    status_first: [index('(status, created_at)'), {}],
    few_open: [index('(status)'), {}],
    either: ['', { when: 'status = 0 OR status = 1' }, /WHERE \(status = 0 OR status = 1\);/],
    with_cast: ['', { when: 'note::int > 0 AND status = 0' }, /\("created_at"\) WHERE status = 0;/],
    reminder: [OPEN_INDEX, { set: undefined, when: 'status = 1' }, /\("created_at"\);/],
    expression: [
      '',
      { due: { sql: 'coalesce(extended, created_at)' } },
      /\(\(coalesce\(extended, created_at\)\)\) WHERE status = 0/,
    ],
    moving: ['', { due: { sql: `created_at + interval '1 day'` } }, /\("id"\) WHERE status = 0/],
    per_merchant: [`${merchants}; ${index('(created_at)')}`, perMerchant, wanted],
    one_partition: [
      `CREATE TABLE @.parts (LIKE @.orders INCLUDING DEFAULTS, PRIMARY KEY (id)) PARTITION BY HASH (id);
       CREATE TABLE @.a PARTITION OF @.parts FOR VALUES WITH (MODULUS 2, REMAINDER 0);
       CREATE TABLE @.b PARTITION OF @.parts FOR VALUES WITH (MODULUS 2, REMAINDER 1);
       CREATE INDEX ON @.a (created_at) WHERE status = 0`,
      { table: '@.parts' },
      wanted,
    ],
    lines_second: [`${OPEN_INDEX}; CREATE INDEX ON @.lines (sku, order_id)`, release({}), ofLines],
    lines_partial: [
      `${OPEN_INDEX}; CREATE INDEX ON @.lines (order_id) WHERE qty > 0`,
      release({ where: 'qty > 0' }),
    ],
    lines_by_tenant: [
      `${OPEN_INDEX}; CREATE UNIQUE INDEX ON @.orders (tenant, id); CREATE INDEX ON @.lines (tenant)`,
      { id: ['tenant', 'id'], ...release({ order: { tenant: 'tenant', order_id: 'id' } }) },
      ofLines,
    ],
    lines_view: [
      `${OPEN_INDEX}; CREATE VIEW @.sums AS SELECT order_id, sku, sum(qty) AS qty FROM @.lines JOIN @.stock USING (sku) GROUP BY 1, 2`,
      release({ from: '@.sums' }),
      ofLines,
    ],
    lines_query: [OPEN_INDEX, release({ from: { sql: 'SELECT * FROM @.lines' } }), ofLines],
  });

  test('the indexes that it prints are enough', async () => {
    const names = Object.keys(run.rules);
    for (const advice of names.flatMap(run.about)) await env.sql(/CREATE .*;/.exec(advice)[0]);

    expect(names.flatMap(await doctor(run.rules))).toEqual([]);
  }, 120_000);
});

describe('releases and deadlines, on recent orders', () => {
  const orders = `${TABLES}; ${OPEN_INDEX}; CREATE INDEX ON @.lines (order_id);
    INSERT INTO @.orders (id, order_no, status) VALUES (7, 1001, 0), (1001, 2001, 1);
    INSERT INTO @.lines (order_id, sku, qty) VALUES (7, 'a', 3), (1001, 'b', 1);
    INSERT INTO @.stock VALUES ('a', 3), ('b', 0)`;
  const longNumbers = 'UPDATE @.orders SET order_no = order_no + 202612250000';
  const holdNumbers = 'UPDATE @.lines SET order_id = order_no FROM @.orders WHERE id = order_id';
  const deleted = `ALTER TABLE @.lines ADD deleted_at timestamptz`;
  const twin = `ALTER TABLE @.stock DROP CONSTRAINT one, ADD gone timestamptz; CREATE UNIQUE INDEX ON @.stock (sku) WHERE gone IS NULL;
                INSERT INTO @.stock VALUES ('a', 0, 0, now())`;
  const child = `ALTER TABLE @.lines ADD parent_item_id int; INSERT INTO @.lines VALUES (7, 1, 'a', 0, 1)`;
  const epoch = `ALTER TABLE @.orders ADD expires bigint DEFAULT 0; UPDATE @.orders SET expires = extract(epoch FROM now());
                 CREATE INDEX ON @.orders (expires) WHERE status = 0`;
  const byEpoch = { due: { column: 'expires', unit: 's' } };
  const yearOne = `UPDATE @.orders SET created_at = '0001-01-01Z'`;
  const run = useCases(
    orders,
    { ...RULE, ...release({}) },
    {
      sound: ['', {}],
      others_lines: [
        '',
        { id: 'order_no' },
        /^fatal: .*1 are an order's order_no and 2 an order's id.*Write "order: \{ order_id: id \}"/,
      ],
      long_number: [longNumbers, { id: 'order_no' }, /^fatal: .*Write "order: \{ order_id: id \}"/],
      id_left_out: [
        `${longNumbers}; ${holdNumbers}`,
        {},
        /^fatal: .*Write "order: \{ order_id: order_no \}"/,
      ],
      swapped: [
        'UPDATE @.orders SET order_no = 7 WHERE id = 1001',
        { id: 'order_no' },
        /^fatal: .*order_id: id/,
      ],
      no_rows_yet: ['TRUNCATE @.orders, @.lines', { id: 'order_no' }, /^warning: .*its name suggests id/],
      stated: ['', { id: 'order_no', ...release({ order: { order_id: 'id' } }) }],
      by_number: [holdNumbers, { id: 'order_no' }],
      purged_order: [`INSERT INTO @.lines VALUES (2001, 1, 'b', 1)`, {}],
      no_lines: [
        'INSERT INTO @.orders (id) VALUES (8)',
        {},
        /^warning: 1 of 2 recent open orders have no lines, such as "8"/,
      ],
      no_stock: [
        `DELETE FROM @.stock WHERE sku = 'a'`,
        {},
        /^warning: .*no row in no_stock.stock, such as sku "a" on order "7"/,
      ],
      deleted_twin: [twin, {}, /Add "stockWhere: gone IS NULL"/, /finds 2 rows/],
      twin_left_out: [twin, release({ stockWhere: 'gone IS NULL' })],
      below_zero: [
        'UPDATE @.stock SET reserved = 1',
        {},
        /^warning: .*below zero: it is 1 for sku "a".*release 3/,
      ],
      stops_at_zero: ['UPDATE @.stock SET reserved = 1', release({ belowZero: 'zero' })],
      unlimited: [
        'UPDATE @.stock SET available = -1',
        release({ add: 'available' }),
        /stockWhere: "available" <> -1/,
      ],
      fraction: [
        'ALTER TABLE @.lines ALTER qty TYPE numeric USING 0.4',
        {},
        /^warning: .*only whole numbers.*such as 0.4/,
      ],
      soft_deleted: [deleted, {}, /^warning: .*where: deleted_at IS NULL/],
      live_only: [deleted, release({ where: 'deleted_at IS NULL' })],
      parent_and_child: [child, {}, /^warning: .*where: parent_item_id IS NULL/],
      parents_only: [child, release({ where: 'parent_item_id IS NULL' })],
      default_zero: [epoch, byEpoch, /^warning: .*has the default 0.*AND "expires" > 0$/],
      zero_left_out: [epoch, { ...byEpoch, when: 'status = 0 AND expires > 0' }],
      year_one: [
        yearOne,
        {},
        /^warning: .*zero time in row "7".*AND "created_at" > '1971-01-01'$/,
        /^fatal: .*a day overdue/,
      ],
      year_one_left_out: [yearOne, { when: `status = 0 AND "created_at" > '1971-01-01'` }],
    },
  );

  test('serve refuses a join that finds the lines of other orders, with the fix', async () => {
    const { code, stderr } = await env.cli(['serve'], {
      config: { rules: { close: run.rules.others_lines } },
    });

    expect([code, stderr]).toEqual([1, expect.stringContaining('Write "order: { order_id: id }"')]);
  });
});
