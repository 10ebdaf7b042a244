import { stringify } from 'yaml';
import { parseSettings } from '../../src/config/load-settings';
import { openDatabase } from '../../src/database/open';
import { bindRule } from '../../src/rules/bind-rule';
import { awaitingFiring } from '../../src/database/rule/conditions';
import { inRuleTransaction } from '../../src/database/rule/rule-transaction';
import { eventually, firingOf, historyOf, MESSAGES_ONLY, useEnvironment } from '../support';

const env = useEnvironment({ zone: 'Asia/Shanghai' });
let service;

const MINUTE = 60_000;
const COLUMNS = `id text PRIMARY KEY, status text DEFAULT 'open', merchant int, created_at timestamptz DEFAULT now()`;
const SCHEMA = `
  CREATE TABLE settings (name text PRIMARY KEY, minutes numeric);
  CREATE TABLE merchants (id int PRIMARY KEY, minutes numeric, lead interval);
  CREATE TABLE orders (${COLUMNS});
  CREATE TABLE shop_wide (${COLUMNS});
  CREATE INDEX ON shop_wide (created_at) WHERE status = 'open';
  CREATE TABLE raced (${COLUMNS});
  -- Locking a row gives a transaction its id, so this timeout rises between the lock and the change.
  CREATE FUNCTION racing_timeout() RETURNS int LANGUAGE sql
    AS $$ SELECT CASE WHEN txid_current_if_assigned() IS NULL THEN 1 ELSE 600 END $$;
  CREATE TABLE visits (${COLUMNS});
  CREATE TABLE carts (${COLUMNS}, updated_at timestamptz, until timestamptz);
  CREATE TABLE forms (${COLUMNS}, local timestamp, epoch bigint, wait int)`;

const CLOSING = { when: `status = 'open'`, set: `status = 'closed'` };
const OF_MERCHANT = { sql: 'SELECT minutes FROM merchants m WHERE m.id = merchant', unit: 'm' };
const RULES = {
  merchant: { table: 'orders', due: { column: 'created_at', after: OF_MERCHANT }, ...CLOSING },
  shop: {
    table: 'shop_wide',
    due: {
      column: 'created_at',
      after: { sql: `SELECT minutes FROM settings WHERE name = 'unpaid'`, unit: 'm' },
    },
    ...CLOSING,
  },
  raced: {
    table: 'raced',
    due: { column: 'created_at', after: { sql: 'racing_timeout()', unit: 'm' } },
    ...CLOSING,
  },
  lead: {
    table: 'visits',
    due: {
      column: 'created_at',
      before: { sql: 'SELECT lead FROM merchants WHERE merchants.id = visits.merchant' },
    },
  },
  // These columns are named like those of the service's holds and markers.
  cart: { table: 'carts', due: { sql: 'coalesce(until, updated_at, created_at)' } },
  local: {
    table: 'forms',
    due: { sql: `local + interval '1 hour'`, zone: 'Europe/Berlin', after: { sql: 'wait', unit: 'h' } },
    ...CLOSING,
  },
  epoch: {
    table: 'forms',
    due: { sql: 'nullif(epoch, 0)', unit: 's', after: { sql: 'wait', unit: 'd' } },
    ...CLOSING,
  },
};
const config = { ...MESSAGES_ONLY, defaultTable: 'orders', rules: RULES };

beforeAll(async () => {
  await env.sql(SCHEMA);
  service = await env.serve({ config });
});

const read = async (rule: string, id: string) =>
  (await service.request('GET', `/v1/rules/${rule}/${id}`)).body;
const explain = async (id: string) => (await service.request('GET', `/v1/explain?id=${id}`)).body;
const setTimeoutOf = (merchant: number, minutes: unknown) =>
  env.sql('INSERT INTO merchants VALUES ($1, $2) ON CONFLICT (id) DO UPDATE SET minutes = $2', [
    merchant,
    minutes,
  ]);

async function place(id: string, merchant: number, age: string) {
  const [{ created_at }] = await env.sql(
    `INSERT INTO orders (id, merchant, created_at)
     VALUES ($1, $2, date_trunc('milliseconds', now()) - $3::interval) RETURNING created_at`,
    [id, merchant, age],
  );
  return created_at.getTime() as number;
}

test("the countdown, explain and the lateness follow the merchant's setting, in both directions", async () => {
  await setTimeoutOf(1, 30);
  const placedMs = await place('a', 1, '10 minutes');
  const at = (minutes: number) => new Date(placedMs + minutes * MINUTE);
  expect(await read('merchant', 'a')).toMatchObject({ state: 'waiting', dueAt: at(30).toISOString() });

  await setTimeoutOf(1, 90.5);
  const { remainingMs, serverTime } = await read('merchant', 'a');
  expect(Math.abs(Date.parse(serverTime) + remainingMs - at(90.5).getTime())).toBeLessThanOrEqual(1);
  expect((await explain('a')).rules).toMatchObject([{ code: 'waiting', dueAt: at(90.5).toISOString() }]);

  await setTimeoutOf(1, 5);
  await env.publish({ orderId: 'a' });
  expect((await firingOf(env, 'a', 'merchant')).due_at).toEqual(at(5));
});

test('a timeout that is NULL, zero, negative or missing is never due, and a huge one is far away', async () => {
  const timeouts = [null, 0, -5, 1e30];
  for (const [index, minutes] of timeouts.entries()) await setTimeoutOf(10 + index, minutes);
  for (const merchant of [10, 11, 12, 13, 14]) await place(`m${merchant}`, merchant, '2 hours');

  for (const id of ['m10', 'm11', 'm12', 'm14']) {
    expect(await read('merchant', id)).toMatchObject({ state: 'ineligible', dueAt: null });
    expect((await explain(id)).rules).toMatchObject([{ code: 'no_deadline' }]);
  }
  expect((await read('merchant', 'm13')).state).toBe('waiting');
});

test('a waiting wake-up follows a timeout that is raised, and then one that is lowered', async () => {
  await setTimeoutOf(2, 0.05);
  const holder = await env.connect();
  await place('b', 2, '0');
  await holder.query(`BEGIN; SELECT FROM orders WHERE id = 'b' FOR UPDATE`);
  await env.publish({ orderId: 'b' });
  await setTimeoutOf(2, 600);
  await holder.query('COMMIT');

  await eventually(async () => expect(await env.depth('order-timeout.wait.10s')).toBe(1));
  expect(await historyOf(env, 'b')).toEqual([]);

  await setTimeoutOf(2, 0.01);
  expect(await firingOf(env, 'b', 'merchant', 60_000)).toMatchObject({ source: 'message' });
});

test('the setting is read again after the row is locked', async () => {
  await env.sql(`INSERT INTO raced (id, created_at) VALUES ('r', now() - interval '1 hour')`);

  await read('raced', 'r');

  expect(await env.sql('SELECT status, xmax::text <> $1 AS locked FROM raced', ['0'])).toEqual([
    { status: 'open', locked: true },
  ]);
});

test('"before" takes an interval, and a row that has fired stays fired when it changes', async () => {
  await env.sql(`INSERT INTO merchants (id, lead) VALUES (3, '1 hour');
    INSERT INTO visits (id, merchant, created_at) VALUES ('v', 3, now() + interval '90 minutes')`);
  expect((await read('lead', 'v')).state).toBe('waiting');

  for (const lead of ['2 hours', '3 hours']) {
    await env.sql('UPDATE merchants SET lead = $1 WHERE id = 3', [lead]);
    expect((await read('lead', 'v')).state).toBe('fired');
  }
  expect(await historyOf(env, 'v')).toHaveLength(1);
});

test('an expression is the deadline, and a rule without "set" fires again when it moves', async () => {
  await env.sql(`INSERT INTO carts (id, until) VALUES ('c', now() + interval '1 hour')`);
  expect((await read('cart', 'c')).state).toBe('waiting');

  for (const change of ['until = NULL', 'status = NULL', 'updated_at = now()']) {
    await env.sql(`UPDATE carts SET ${change} WHERE id = 'c'`);
    expect((await read('cart', 'c')).state).toBe('fired');
  }
  expect(await historyOf(env, 'c')).toHaveLength(2);
  expect((await explain('c')).rules).toMatchObject([{ code: 'fired' }]);
});

test('an expression takes a zone or a unit, and a deadline in the year 9999 is shown as stored', async () => {
  await env.sql(`INSERT INTO forms (id, local, epoch, wait) VALUES ('f', '2099-07-01 12:00', 4102444800, 2);
    INSERT INTO carts (id, until) VALUES ('far', '9999-12-31 23:59:59+00')`);

  expect((await read('local', 'f')).dueAt).toBe('2099-07-01T13:00:00.000Z');
  expect((await read('epoch', 'f')).dueAt).toBe('2100-01-03T00:00:00.000Z');
  expect((await read('cart', 'far')).dueAt).toBe('9999-12-31T23:59:59.000Z');
});

describe('with the sweep on', () => {
  const swept = useEnvironment();
  const after = {
    sql: 'SELECT value::numeric FROM options WHERE options.merchant = orders.merchant',
    unit: 'm',
  };
  const rules = {
    close: { table: 'orders', due: { column: 'created_at', after }, ...CLOSING },
    typed: {
      table: 'typed',
      due: { sql: 'ends::timestamptz' },
      ...CLOSING,
      when: `status = 'open' AND state = 'new'`,
    },
    remind: {
      table: 'visits',
      due: { column: 'created_at', after: OF_MERCHANT },
      since: '1970-01-01T00:00:00Z',
    },
    shop: RULES.shop,
  };
  let sweeper;
  beforeAll(async () => {
    await swept.sql(`${SCHEMA}; CREATE TABLE options (merchant int, value text); CREATE TABLE typed (${COLUMNS}, ends text, state text DEFAULT 'new');
      INSERT INTO shop_wide (id, status, created_at)
      SELECT n, CASE WHEN n % 20 = 0 THEN 'open' ELSE 'closed' END, now() - interval '1 hour' FROM generate_series(1, 20000) n;
      INSERT INTO settings VALUES ('unpaid', 600); ANALYZE`);
    sweeper = await swept.serve({
      config: { sweep: '200ms', retention: '4s', defaultTable: 'orders', rules },
    });
  });
  const statusOf = (table: string) =>
    swept.sql(`SELECT id, status FROM ${table} ORDER BY id`).then((rows) => rows.map(Object.values));
  const failed = async (rule: string) =>
    (
      await swept.sql(
        `SELECT row_id FROM order_timeout.holds WHERE rule = $1 AND state = 'failed' ORDER BY 1`,
        [rule],
      )
    ).map((row) => row.row_id);

  test('a setting that cannot be read fails only the orders that need it, until it is mended', async () => {
    await swept.sql(`INSERT INTO options VALUES (1, 'soon'), (2, '5'), (2, '6'), (3, '5'), (4, '600');
      INSERT INTO orders (id, merchant, created_at) SELECT n, n, now() - interval '1 hour' FROM generate_series(1, 4) n;
      INSERT INTO typed (id, ends) VALUES ('bad', 'never'), ('good', now() - interval '1 hour')`);

    await eventually(async () => {
      expect([await failed('close'), await failed('typed')]).toEqual([['1', '2'], ['bad']]);
      expect(await statusOf('orders')).toEqual([
        ['1', 'open'],
        ['2', 'open'],
        ['3', 'closed'],
        ['4', 'open'],
      ]);
      expect(await statusOf('typed')).toEqual([
        ['bad', 'open'],
        ['good', 'closed'],
      ]);
    });
    expect((await sweeper.request('GET', '/v1/rules/close/1')).body.state).toBe('failed');
    await eventually(async () => {
      const { rules } = (await sweeper.request('GET', '/v1/status')).body;
      expect(rules.find(({ rule }) => rule === 'close')).toMatchObject({ error: null, failed: 2 });
    });

    await swept.sql(`UPDATE options SET value = '5' WHERE merchant IN (1, 4)`);
    await eventually(async () =>
      expect(await statusOf('orders')).toEqual([
        ['1', 'closed'],
        ['2', 'open'],
        ['3', 'closed'],
        ['4', 'closed'],
      ]),
    );
  });

  test("pruning one merchant's markers does not bar an older row of a merchant with a longer timeout", async () => {
    await swept.sql(`INSERT INTO merchants VALUES (1, 1), (2, 60 * 24 * 60);
      INSERT INTO visits (id, merchant, created_at) VALUES
        ('ancient', 1, now() - interval '90 days'), ('patient', 2, now() - interval '40 days'), ('old', 1, now() - interval '30 days')`);
    for (const id of ['old', 'ancient']) await sweeper.request('GET', `/v1/rules/remind/${id}`);
    await eventually(async () =>
      expect(await swept.sql('SELECT row_id FROM order_timeout.markers')).toEqual([{ row_id: 'old' }]),
    );

    await swept.sql('UPDATE merchants SET minutes = 40 * 24 * 60 WHERE id = 2');

    await firingOf(swept, 'patient', 'remind');
  });

  test('with a timeout for the whole shop, a search reads neither closed orders nor open ones that are not due', async () => {
    const db = openDatabase(swept.databaseUrl);
    const rule = await bindRule(
      db,
      parseSettings(stringify({ rules: { shop: RULES.shop } }), { file: 'f', variables: {} }).rules[0],
    );
    await swept.sql(
      `INSERT INTO shop_wide (id, status, created_at) VALUES ('x', 'closed', now() - interval '11 hours')`,
    );

    const [{ 'QUERY PLAN': plan }] = await inRuleTransaction(db, rule, (tx) =>
      tx.rows(
        `EXPLAIN (ANALYZE, FORMAT JSON) SELECT id FROM shop_wide WHERE ${awaitingFiring(rule, 0)} ORDER BY created_at`,
      ),
    );
    await db.close();

    const nodes = (node) => [node, ...(node.Plans ?? []).flatMap(nodes)];
    expect(nodes(plan[0].Plan).filter((node) => node['Relation Name'] === 'shop_wide')).toMatchObject([
      {
        'Index Cond': expect.stringContaining('created_at <='),
        'Actual Rows': 0,
        'Rows Removed by Filter': 0,
      },
    ]);
  });
});

test('SQL that gives no deadline is refused, and so is a changed timeout that reaches old rows', async () => {
  await place('old', 14, '3 days');
  const after = (value: object) => ({ column: 'created_at', after: value });
  const cases = {
    'no-unit': [after({ sql: 'merchant' }), /gives a number.*\nAdd "unit"/],
    'two-units': [after({ sql: `interval '1 hour'`, unit: 'm' }), /has its own unit/],
    text: [after({ sql: 'status', unit: 'm' }), /gives text\.\n.*AS decimal/],
    unknown: [
      after({ sql: 'SELECT minuts FROM merchants', unit: 'm' }),
      /after\.sql: .*"minuts" does not exist/,
    ],
    parameter: [after({ sql: '$1', unit: 'm' }), /uses \$1/],
    zoneless: [{ sql: 'created_at::timestamp' }, /has no time zone/],
    merchant: [after({ sql: '30', unit: 'm' }), /1 row of public\.orders is more than a day overdue/],
  } as const;
  const rules = Object.fromEntries(
    Object.entries(cases).map(([name, [due]]) => [name, { table: 'orders', due, ...CLOSING }]),
  );

  const { stderr } = await env.cli(['serve'], { config: { rules } });

  for (const [name, [, expected]] of Object.entries(cases))
    expect(stderr.split('\n\n').find((part) => part.includes(`rules.${name}.`))).toMatch(expected);
});
