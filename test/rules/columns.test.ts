import { firingOf, historyOf, MESSAGES_ONLY, useEnvironment } from '../support';

const env = useEnvironment({ zone: 'America/New_York' });
let service;

const UUID = '0b9f3c1e-7a52-4d68-9e10-5c2f8a4b6d37';
/** The column's type, the stored id, and the id as a publisher might spell it. */
const IDS = {
  text: ['text', `o'brien "1"`, `o'brien "1"`],
  varchar: ['varchar(5)', 'A-100', 'A-100'],
  char: ['char(8)', 'A-1', 'A-1'],
  integer: ['integer', '42', '042'],
  bigint: ['bigint', '-9223372036854775808', '-9223372036854775808'],
  numeric: ['numeric(30)', '202612250000000000000001', '202612250000000000000001'],
  uuid: ['uuid', UUID, UUID.toUpperCase().replaceAll('-', '')],
};

/** The column's type, `due` apart from its column, and SQL that writes the instant `t` as the shop would. */
const DUES = {
  instant: ['timestamptz', {}, 't'],
  after: ['timestamptz', { after: '1d' }, `t - interval '24 hours'`],
  before: ['timestamptz', { before: '5m' }, `t + interval '5 minutes'`],
  zoned: [
    'timestamp',
    { zone: 'asia/shanghai', after: '30m' },
    `(t - interval '30 minutes') AT TIME ZONE 'Asia/Shanghai'`,
  ],
  offset: ['timestamp', { zone: '+08:00' }, `t AT TIME ZONE 'Asia/Shanghai'`],
  west: ['timestamp', { zone: 'UTC-3:30' }, `t AT TIME ZONE interval '-3:30'`],
  seconds: ['integer', { unit: 's', after: '30m' }, 'extract(epoch FROM t) - 1800'],
  millis: ['bigint', { unit: 'ms' }, 'extract(epoch FROM t) * 1000'],
  fraction: ['double precision', { unit: 's' }, 'extract(epoch FROM t)'],
} as const;

beforeAll(async () => {
  const rules = {};
  const add = async (name: string, idType: string, dueType: string, due: object) => {
    await env.sql(`CREATE TABLE ${name} (id ${idType} PRIMARY KEY, due ${dueType}, closed timestamp)`);
    rules[name] = {
      table: name,
      due: { column: 'due', ...due },
      when: 'closed IS NULL',
      set: 'closed = now()',
    };
  };
  await env.sql('CREATE TABLE shelf (name text PRIMARY KEY, free int)');
  for (const [name, [type]] of Object.entries(IDS)) {
    await add(`id_${name}`, type, 'timestamptz', {});
    await env.sql(
      `ALTER TABLE id_${name} ADD shelf text DEFAULT '${name}'; INSERT INTO shelf VALUES ('${name}', 0)`,
    );
    const release = { from: `id_${name}`, order: 'id', quantity: 1, to: 'shelf', match: { name: 'shelf' } };
    rules[`id_${name}`].release = [{ ...release, add: 'free' }];
  }
  for (const [name, [type, due]] of Object.entries(DUES)) await add(`due_${name}`, 'text', type, due);
  await add('audited', 'text', 'timestamptz', {});
  await env.sql(`CREATE TABLE audit (id text);
    CREATE RULE audit AS ON UPDATE TO audited DO ALSO INSERT INTO audit VALUES (OLD.id)`);
  await add('berlin', 'text', 'timestamp', { zone: 'Europe/Berlin', after: '1d' });
  await add('days', 'text', 'date', { zone: 'Asia/Tokyo', after: '12h' });
  await env.sql(`CREATE TYPE "Status" AS ENUM ('OPEN', 'SHUT');
    CREATE TABLE "Odd ""Order""" ("Key" int PRIMARY KEY, "dueAt" timestamptz, "status" "Status", "seatId" int);
    CREATE TABLE "Seat" ("id" int PRIMARY KEY, "free" numeric)`);
  rules['quoted'] = {
    table: 'public."Odd ""Order"""',
    id: 'key',
    due: { column: '"dueAt"' },
    when: `"status" = 'OPEN'`,
    set: `"status" = 'SHUT'`,
    release: [
      {
        from: '"Odd ""Order"""',
        order: 'Key',
        quantity: 1,
        to: 'seat',
        match: { id: 'seatId' },
        add: 'free',
      },
    ],
  };
  service = await env.serve({
    config: { ...MESSAGES_ONLY, defaultTable: 'id_text', rules },
    env: { TZ: 'Asia/Kolkata' },
  });
});

const read = async (rule: string, id: string) =>
  (await service.request('GET', `/v1/rules/${rule}/${id}`)).body;

test.concurrent.each(Object.entries(IDS))('an id of type %s', async (name, [, stored, published]) => {
  const rule = `id_${name}`;
  await env.sql(`INSERT INTO ${rule} VALUES ($1, now())`, [stored]);

  await env.publish({ orderId: published, ...(name !== 'text' && { rule }) });

  expect(await firingOf(env, stored, rule)).toMatchObject({ source: 'message' });
  expect(await env.sql('SELECT free FROM shelf WHERE name = $1', [name])).toEqual([{ free: 1 }]);
});

test('a table whose updates CREATE RULE rewrites', async () => {
  await env.sql(`INSERT INTO audited VALUES ('watched', now())`);

  await env.publish({ orderId: 'watched', rule: 'audited' });

  await firingOf(env, 'watched', 'audited');
  expect(await env.sql('SELECT id FROM audit')).toEqual([{ id: 'watched' }]);
});

test.concurrent.each(Object.entries(DUES))('a deadline of the form %s', async (name, [, , written]) => {
  const rule = `due_${name}`;
  const dueAt = new Date(Math.ceil(Date.now() / 1000) * 1000 + 2000);
  await env.sql(`INSERT INTO ${rule} SELECT $1, ${written} FROM (SELECT $2::timestamptz AS t) given`, [
    name,
    dueAt,
  ]);
  await env.sql(`INSERT INTO ${rule} VALUES ('never', NULL)`);

  await env.publish({ orderId: name, rule });

  const firing = await firingOf(env, name, rule);
  expect(firing).toMatchObject({ source: 'message', due_at: dueAt });
  expect(firing.late_ms).toBeGreaterThanOrEqual(0);
  expect(await read(rule, 'never')).toMatchObject({ state: 'ineligible', dueAt: null, remainingMs: null });
});

test.each([
  ['due_zoned', 'Asia/Shanghai'],
  ['due_offset', 'Asia/Shanghai'],
  ['due_instant', 'America/New_York'],
])("now() in the SQL of %s is in the rule's zone, or else the database's", async (rule, zone) => {
  await env.sql(`INSERT INTO ${rule} VALUES ('zone', '2020-01-01')`);

  expect((await read(rule, 'zone')).state).toBe('fired');

  const text = `SELECT abs(extract(epoch FROM now() - (closed AT TIME ZONE $1))) < 600 AS recent FROM ${rule} WHERE id = 'zone'`;
  expect(await env.sql(text, [zone])).toEqual([{ recent: true }]);
});

test('an ambiguous local time is the later instant, and a day is 24 hours', async () => {
  await env.sql(`INSERT INTO berlin VALUES ('repeated', '2035-10-28 02:30'), ('eve', '2035-10-27 12:00');
                 INSERT INTO days VALUES ('day', '2035-01-02')`);

  expect(await read('berlin', 'repeated')).toMatchObject({
    state: 'waiting',
    dueAt: '2035-10-29T01:30:00.000Z',
  });
  expect((await read('berlin', 'eve')).dueAt).toBe('2035-10-28T10:00:00.000Z');
  expect((await read('days', 'day')).dueAt).toBe('2035-01-02T03:00:00.000Z');
});

test('an infinite deadline is never due', async () => {
  await env.sql(`INSERT INTO due_instant VALUES ('past', '-infinity'), ('future', 'infinity')`);

  for (const id of ['past', 'future'])
    expect(await read('due_instant', id)).toMatchObject({ state: 'ineligible', dueAt: null });
  expect(await historyOf(env, 'past')).toEqual([]);
});

test("an id longer than its column is not cut down to another row's", async () => {
  await env.sql(`INSERT INTO id_varchar VALUES ('B-100', now())`);

  expect((await read('id_varchar', 'B-1000')).code).toBe('row_not_found');
});

test('quoted names, an enum, a constant quantity, and an order that is its own line', async () => {
  await env.sql(
    `INSERT INTO "Seat" VALUES (1, 0.5); INSERT INTO "Odd ""Order""" VALUES (77, now(), 'OPEN', 1)`,
  );

  await env.publish({ orderId: 77, rule: 'quoted' });

  await firingOf(env, '77', 'quoted');
  expect(await env.sql('SELECT free FROM "Seat"')).toEqual([{ free: '1.5' }]);
});
