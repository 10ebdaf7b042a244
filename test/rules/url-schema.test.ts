import { openDatabase } from '../../src/database/open';
import { shopSchemas } from '../../src/database/postgres/search-path';
import { eventually, useEnvironment } from '../support';

const env = useEnvironment();
const STAGING = `Stag'ing 1`;
const inSchema = (schema: string) => `${env.databaseUrl}?schema=${encodeURIComponent(schema)}`;
const rule = {
  table: 'orders',
  due: { column: 'created_at', after: '30m' },
  when: 'open AND NOT EXISTS (SELECT FROM payments WHERE order_id = orders.id)',
  set: 'open = false',
  then: ['UPDATE coupons SET used = false WHERE order_id = ANY($1)'],
};

beforeAll(async () => {
  for (const [schema, paid] of [
    ['public', 1],
    [`"${STAGING}"`, 2],
  ]) {
    await env.sql(`
      CREATE SCHEMA IF NOT EXISTS ${schema};
      CREATE TABLE ${schema}.orders (id int PRIMARY KEY, open bool, created_at timestamptz);
      INSERT INTO ${schema}.orders SELECT id, true, now() - interval '1 hour' FROM generate_series(1, 2) id;
      CREATE TABLE ${schema}.payments AS SELECT ${paid} AS order_id;
      CREATE TABLE ${schema}.coupons AS SELECT 1 AS order_id, true AS used`);
  }
  await env.sql('CREATE TABLE only_public (LIKE orders INCLUDING ALL)');
});

test("with ?schema=, the table and the rule's SQL are that schema's", async () => {
  await env.serve({ config: { rules: { close: rule } }, env: { DATABASE_URL: inSchema(STAGING) } });
  const stateOf = (schema: string) =>
    env.sql(
      `SELECT ARRAY(SELECT open FROM "${schema}".orders ORDER BY id) AS open, used FROM "${schema}".coupons`,
    );
  await eventually(async () =>
    expect(await stateOf(STAGING)).toEqual([{ open: [false, true], used: false }]),
  );
  expect(await stateOf('public')).toEqual([{ open: [true, true], used: true }]);
});

test('a name that the schema lacks does not fall through to public', async () => {
  const rules = {
    a: { ...rule, table: 'only_public' },
    b: { ...rule, when: 'open AND NOT EXISTS (SELECT FROM only_public)' },
  };
  const { code, stderr } = await env.cli(['serve'], {
    config: { rules, defaultTable: 'orders' },
    env: { DATABASE_URL: inSchema(STAGING) },
  });
  expect(stderr).toMatch(/rules\.a.* no table only_public/);
  expect(stderr).toMatch(/rules\.b.*"only_public" does not exist/);
  expect(code).toBe(1);
});

test.each([
  ['leaves out the schemas of every namespace', '', 'order_timeout_a,order_timeout,public', ['public']],
  ["keeps a shop's schema of a like name", '', 'order_timeout_demo,public', ['order_timeout_demo', 'public']],
  [
    'stays whole where ?schema= is its first',
    'public',
    'public,order_timeout_demo',
    ['public', 'order_timeout_demo'],
  ],
  ["ignores a ?schema= that is ours, as Prisma's CLI needs it", 'order_timeout_a', 'public', ['public']],
])('the search path %s', async (_name, schema, path, expected) => {
  await env.sql(`
    CREATE SCHEMA IF NOT EXISTS order_timeout; CREATE SCHEMA IF NOT EXISTS order_timeout_demo;
    CREATE SCHEMA IF NOT EXISTS order_timeout_a; CREATE TABLE IF NOT EXISTS order_timeout_a.rule_states ()`);
  const db = openDatabase(inSchema(schema));
  const read = db.transaction((tx) => tx.rows(`SELECT ${shopSchemas(tx)}::text[] AS path`), {
    prelude: [`SET LOCAL search_path = ${path}`],
  });
  expect(await read.finally(() => db.close())).toEqual([{ path: expected }]);
});
