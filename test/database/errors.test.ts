import { openDatabase } from '../../src/database/open';
import { classify } from '../../src/database/errors';
import { queryOnce } from '../../scripts/servers';
import { eventually, MESSAGES_ONLY, useEnvironment } from '../support';

const env = useEnvironment();
let db;

beforeAll(async () => {
  db = openDatabase(env.databaseUrl);
  await env.sql('CREATE TABLE things (id int PRIMARY KEY CHECK (id > 0)); INSERT INTO things VALUES (1)');
  await (await env.connect()).query('BEGIN; SELECT FROM things FOR UPDATE');
});
afterAll(() => db.close());

const kindOf = (work: Promise<unknown>) => work.then(() => 'none', classify);

test.each(
  [
    ['row', `SELECT 'a'::text::int`],
    ['row', 'INSERT INTO things VALUES (0)'],
    ['row', 'SELECT (SELECT generate_series(1, 2))'],
    ['row', `DO $$ BEGIN RAISE 'no'; END $$`],
    ['lock', 'SELECT FROM things FOR UPDATE'],
    ['rule', 'SELECT FROM missing'],
    ['rule', 'SET LOCAL statement_timeout = 1; SELECT pg_sleep(1)'],
    ['rule', 'SELECT $1::int, $2::int', 1],
    ['rule', `DO $$ BEGIN RAISE 'a foreign server is down' USING ERRCODE = '08001'; END $$`],
    ['outage', 'SELECT pg_terminate_backend(pg_backend_pid())'],
    ['outage', `DO $$ BEGIN RAISE 'no space' USING ERRCODE = 'disk_full'; END $$`],
  ].map(([kind, text, ...values]) => ({ kind, text, values })),
)('$kind: $text', async ({ kind, text, values }) => {
  expect(await kindOf(db.transaction((tx) => tx.run(text, ...values), { lockTimeoutMs: 1 }))).toBe(kind);
});

test("a lock in our own read is the rule's error, and the same code from a read-only server is an outage", async () => {
  const lock = (tx) => tx.run('SELECT FROM things FOR SHARE');

  expect(await kindOf(db.transaction(lock, { readOnly: true }))).toBe('rule');
  expect(await kindOf(db.transaction(lock, { prelude: ['SET TRANSACTION READ ONLY'] }))).toBe('outage');
});

test('a server that does not answer, or refuses the login, is an outage', async () => {
  for (const url of [`${env.databaseUrl}_missing`, env.databaseUrl.replace(/:\w+@/, ':wrong@')]) {
    const other = openDatabase(url);
    expect(await kindOf(other.run('SELECT 1'))).toBe('outage');
    await other.close();
  }
});

test("an id that the database's encoding lacks is parked, and the rest of its batch fires", async () => {
  const name = `${env.databaseName}_latin`;
  await env.sql(`CREATE DATABASE ${name} ENCODING 'LATIN1' LOCALE 'C' TEMPLATE template0`);
  const url = `${env.databaseUrl}_latin`;
  await queryOnce(
    url,
    `CREATE TABLE orders (id text PRIMARY KEY, open boolean, due timestamptz); INSERT INTO orders VALUES ('é', true, now())`,
  );
  const close = { table: 'orders', due: 'due', when: 'open', set: 'open = false' };
  const service = await env.serve({
    config: { ...MESSAGES_ONLY, rules: { close } },
    env: { DATABASE_URL: url },
  });

  await Promise.all(['订单', 'é'].map((orderId) => env.publish({ orderId })));

  await eventually(async () =>
    expect(await queryOnce(url, 'SELECT open FROM orders')).toEqual([{ open: false }]),
  );
  const parked = await eventually(() => env.channel.get('order-timeout.parked'));
  expect(parked.properties.headers['x-parked-reason']).toMatch(/The database refuses the id.*LATIN1/);
  await service.stop();
  await env.sql(`DROP DATABASE ${name} WITH (FORCE)`);
});
