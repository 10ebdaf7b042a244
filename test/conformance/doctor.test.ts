import { onEachDatabase, unique, type AnyEnvironment } from './harness';

const RULE = {
  table: '@orders',
  due: { column: 'created_at', after: '30m' },
  when: 'status = 0 AND deleted = 0',
  set: 'status = 4',
};
const RELEASE = {
  from: '@items',
  order: 'order_id',
  quantity: 'qty',
  to: '@stock',
  match: { sku: 'sku' },
  subtract: 'reserved',
};
const release = (change = {}) => ({ release: [{ ...RELEASE, ...change }] });

const SWEEP_INDEX = 'CREATE INDEX @sweep ON @orders (status, created_at)';
const INDEXES = `${SWEEP_INDEX}; CREATE INDEX @of_order ON @items (order_id); CREATE UNIQUE INDEX @one ON @stock (sku)`;
const ORDER = `INSERT INTO @orders (id, order_no) VALUES (1, 9001); INSERT INTO @items (order_id, sku, qty) VALUES (1, 'tea', 2)`;

const tables = (env: AnyEnvironment) => `
  CREATE TABLE @orders (id bigint PRIMARY KEY, order_no bigint UNIQUE, buyer int, status int DEFAULT 0, deleted int DEFAULT 0,
                        created_at ${env.instant} DEFAULT current_timestamp(6), pay_by bigint);
  CREATE TABLE @items (order_id bigint, sku varchar(20), qty int);
  CREATE TABLE @stock (id int PRIMARY KEY, sku varchar(20) NOT NULL, depot int, reserved int)`;

type Case = [sql: string, change: object, ...expected: RegExp[]];

/** Each has tables of its own, whose names start with `@`. The patterns are all that `doctor` has against it. */
function casesFor(env: AnyEnvironment): Record<string, Case> {
  const stock = (rows: string) => `${INDEXES}; ${ORDER}; INSERT INTO @stock VALUES ${rows}`;
  const onBoth: Record<string, Case> = {
    sound: [stock(`(1, 'tea', 1, 2)`), release()],
    bare: ['', release(), /no index serves the sweep/, /no index finds an order's rows/, /no unique index/],
    due_only: ['CREATE INDEX @due ON @orders (created_at)', {}, /no index serves the sweep/],
    reminder: ['', { set: undefined, event: 'order.reminded' }, /no index serves the sweep/],
    query: [
      `${SWEEP_INDEX}; CREATE UNIQUE INDEX @one ON @stock (sku)`,
      release({ from: { sql: 'SELECT i.order_id, i.sku, i.qty FROM @items i' } }),
      /no index finds an order's rows in \S+query_items.* Run: CREATE INDEX .*order_id/,
    ],
    depot: [
      `${SWEEP_INDEX}; CREATE INDEX @of_order ON @items (order_id)`,
      release({ stockWhere: 'depot = 1' }),
      /no unique index/,
    ],
    short: [
      stock(`(1, 'tea', 1, 1)`),
      release(),
      /below zero: it is 1 for sku "tea" on order "1", and open orders would release 2/,
    ],
    no_stock: [stock(`(1, 'coffee', 1, 5)`), release(), /1 of the 1 items .* have no row in/],
    wrong_join: [
      `${stock(`(1, 'tea', 1, 2)`)}; UPDATE @items SET order_id = 9001`,
      release(),
      /^fatal: .* 1 an order's order_no/,
    ],
    wrong_unit: [
      `CREATE INDEX @sweep ON @orders (status, pay_by); INSERT INTO @orders (id, pay_by) VALUES (1, ${Date.now()})`,
      { due: { column: 'pay_by', unit: 's' } },
      /^fatal: .*Use "unit: ms"/,
    ],
    no_setting: [
      `${SWEEP_INDEX}; ${ORDER}; CREATE TABLE @settings (minutes int)`,
      { due: { column: 'created_at', after: { sql: 'SELECT max(minutes) FROM @settings', unit: 'm' } } },
      /NULL, zero or less for every recent open row, such as "1"/,
    ],
    old_rows: [
      `${SWEEP_INDEX}; INSERT INTO @orders (id, created_at) VALUES (1, ${env.ago(3 * 86_400)})`,
      {},
      /^fatal: .*1 row of .* a day overdue/,
    ],
    raising: [
      `${INDEXES}; ${ORDER}; INSERT INTO @items VALUES (1, 'coffee', 1)`,
      { when: 'status = 0 AND (SELECT qty FROM @items WHERE order_id = @orders.id) > 0' },
      /raises an error on the row "1"/,
    ],
    typo: [SWEEP_INDEX, { when: 'staus = 0' }, /^fatal: .*staus.* Check the name/],
    bad_set: [SWEEP_INDEX, { set: 'staus = 4' }, /^fatal: .*staus/],
    bad_then: [
      SWEEP_INDEX,
      { then: ['UPDATE @stock SET reservd = 0 WHERE id IN ($ids)'] },
      /^fatal: .*reservd/,
    ],
    a_sum: [SWEEP_INDEX, { event: 'order.closed', data: { total: 'sum(buyer)' } }, /^fatal: .* refuses it/],
  };
  if (!env.isMysql) return onBoth;
  const local = (definition: string) =>
    `ALTER TABLE @orders MODIFY created_at datetime ${definition}; ${SWEEP_INDEX}`;
  const zone = (name: string) => ({ due: { ...RULE.due, zone: name } });
  return {
    ...onBoth,
    myisam: [
      `${INDEXES}; ALTER TABLE @stock ENGINE = MyISAM`,
      release(),
      /^fatal: .*MyISAM.*ENGINE = InnoDB/,
    ],
    capitals: [
      'ALTER TABLE @orders ADD payState text; CREATE INDEX @due ON @orders (created_at)',
      { when: "`@orders`.`payState` = 'open'", set: "PAYSTATE = 'closed'" },
      /no index serves .*\(`payState`\(191\), `created_at`\)/,
    ],
    by_buyer: [
      `${SWEEP_INDEX}; CREATE INDEX @mine ON @orders (buyer, status)`,
      {},
      ...(env.server === 'mariadb' ? [] : [/index by_buyer_mine \(buyer, status\).* deadlock/]),
    ],
    joined_then: [
      SWEEP_INDEX,
      { then: ['UPDATE @stock s JOIN @items i ON i.sku = s.sku SET reserved = 0 WHERE order_id IN ($ids)'] },
      /subqueries in place of joins/,
    ],
    server_zone: [
      local('DEFAULT now()'),
      zone('Asia/Shanghai'),
      /server's time, which is at \+00:00, but "zone" is at \+08:00/,
    ],
    future: [
      `${local('')}; INSERT INTO @orders (id, created_at) VALUES (1, now() + INTERVAL 8 HOUR)`,
      zone('UTC'),
      /about 8h in the future/,
    ],
    zero_date: [
      `${local('')}; SET sql_mode = ''; INSERT INTO @orders (id, created_at) VALUES (1, 0)`,
      zone('UTC'),
    ],
    from_postgres: [SWEEP_INDEX, { set: 'status = 4::int' }, /^fatal: .*Write it in MySQL's SQL/],
  };
}

onEachDatabase((env) => {
  const cases = casesFor(env);
  const named = (value: unknown, name: string) =>
    JSON.parse(JSON.stringify(value).replaceAll('@', `${name}_`));
  let findings;

  async function doctor(names: string[], url = env.databaseUrl) {
    const rules = Object.fromEntries(
      names.map((name) => [name, named({ ...RULE, ...cases[name][1] }, name)]),
    );
    const config = { defaultTable: rules[names[0]].table, rules };
    const { stdout, stderr } = await env.cli(['doctor', '--json'], { config, env: { DATABASE_URL: url } });
    expect(stderr).toBe('');
    return JSON.parse(stdout).findings.filter(({ level }) => level !== 'ok');
  }
  const about = (name: string) => findings.filter(({ subject }) => subject.split('.')[1] === name);
  const advised = (found) =>
    [...new Set(found.flatMap(({ fix }) => /run: (.*;)$/i.exec(fix)?.[1] ?? []))] as string[];

  beforeAll(async () => {
    for (const [name, [sql]] of Object.entries(cases))
      await env.sql(named([tables(env), sql].filter(Boolean).join(';'), name));
    findings = await doctor(Object.keys(cases));
  }, 180_000);

  test.each(Object.entries(cases))('%s', (name, [, , ...expected]) => {
    expect(about(name).map(({ level, message, fix }) => `${level}: ${message} ${fix}`)).toEqual(
      expected.map((text) => expect.stringMatching(text)),
    );
  });

  test('the indexes that it advises can be created as printed, and satisfy it', async () => {
    const names = ['bare', 'due_only', 'reminder', 'query', 'depot', ...(env.isMysql ? ['capitals'] : [])];

    for (const statement of advised(names.flatMap(about))) await env.sql(statement);

    expect(await doctor(names)).toEqual([]);
  });

  test('the grants that it advises can be given as printed, and satisfy it', async () => {
    const user = unique('doctor').replace(/\W/g, '').slice(0, 30);
    const url = Object.assign(new URL(env.databaseUrl), { username: user, password: 'secret' }).href;
    await env.sql(
      `CREATE USER ${user} ${env.pick({ postgres: 'PASSWORD', mysql: 'IDENTIFIED BY' })} 'secret'`,
    );
    try {
      for (const table of ['orders', 'items', 'stock'])
        await env.sql(`GRANT SELECT ON sound_${table} TO ${user}`);

      const refused = await doctor(['sound'], url);
      expect(refused.map(({ fix }) => fix)).toEqual(
        expect.arrayContaining(
          ['sound_orders', 'sound_stock'].map((table) =>
            expect.stringMatching(`GRANT SELECT, UPDATE ON .*${table}`),
          ),
        ),
      );
      expect(refused[0].message).toMatch(/migrations are pending/);
      for (const statement of advised(refused).filter((each) => !/ON SCHEMA|\.\* TO/.test(each)))
        await env.sql(statement);
      expect(await doctor(['sound'], url)).toEqual([refused[0]]);
      await env.sql(advised(refused)[0]);

      expect(await doctor(['sound'], url)).toEqual([]);
      expect((await env.cli(['migrate'], { env: { DATABASE_URL: url } })).code).toBe(0);
    } finally {
      await env.sql(
        `${env.pick({ postgres: `DROP OWNED BY ${user} CASCADE;`, mysql: '' })} DROP USER ${user}`,
      );
    }
  });
});
