import { OWN_RULE, OWN_TABLES, startProxy, unique, useEnvironment } from '../support';

const env = useEnvironment();

async function doctor(options) {
  const { code, stdout } = await env.cli(['doctor', '--json'], options);
  const { findings } = JSON.parse(stdout);
  const about = (subject: string) =>
    findings.filter((found) => found.subject === subject && found.level !== 'ok');
  return { code, findings, about };
}

beforeAll(() =>
  env.sql(`${OWN_TABLES}
    CREATE TABLE "Order" ("id" uuid PRIMARY KEY, "code" text, "total" real, "paidAt" timestamp, "createdAt" timestamp,
                          "created" bigint, "state" text, "skuId" text);
    CREATE INDEX ON "Order" ("createdAt");
    CREATE TABLE items (order_id uuid, sku text, qty int);
    INSERT INTO "Order" VALUES (gen_random_uuid(), 'A', 1, NULL, now() AT TIME ZONE 'Asia/Shanghai', extract(epoch FROM now()) * 1000, 'open');
    INSERT INTO items SELECT id, 'a', 1 FROM "Order";
    INSERT INTO sales.stock VALUES ('a', 1, 1, 0)`),
);

test('a sound set-up passes, and nothing is created', async () => {
  const { code, stdout } = await env.cli(['doctor'], { config: { rules: { close: OWN_RULE } } });

  expect([code, stdout]).toEqual([
    0,
    expect.stringContaining('the index orders_created_at_idx serves the sweep'),
  ]);
  expect(stdout).not.toMatch(/^(warning|fatal)/m);
  expect(await env.sql(`SELECT FROM pg_namespace WHERE nspname = 'order_timeout'`)).toEqual([]);
  expect(await env.management(`/api/queues/${env.vhost}`)).toEqual([]);
});

describe('mistakes in rules', () => {
  const due = { column: 'createdAt', after: '30m', zone: 'Asia/Shanghai' };
  const base = { table: 'Order', due, when: `state = 'open'`, set: `state = 'closed'` };
  const release = {
    from: 'items',
    order: 'order_id',
    quantity: 'qty',
    to: 'sales.stock',
    match: { sku: 'sku' },
    add: 'available',
  };
  /** A change to the rule, where it is reported, and the message and fix. */
  const CASES = {
    table: [{ table: 'ordrs' }, 'table', /no table ordrs.*Did you mean sales\.orders/],
    column: [
      { due: { ...due, column: 'created_at' } },
      'due',
      /no column created_at.*Did you mean createdAt/,
    ],
    'id-type': [{ id: 'total' }, 'id', /is real.*uuid/],
    'id-not-unique': [{ id: 'code' }, 'id', /no unique index/],
    'no-zone': [{ due: { column: 'createdAt' } }, 'due', /has no time zone.*Add .*"zone: Asia\/Shanghai"/],
    'bad-zone': [{ due: { ...due, zone: 'CST' } }, 'due.zone', /"CST" is not the name of one time zone/],
    'no-unit': [{ due: { column: 'created' } }, 'due', /"unit: s" or "unit: ms"/],
    'wrong-unit': [{ due: { column: 'created', unit: 's' } }, 'due', /Use "unit: ms"/],
    'due-type': [{ due: { column: 'code' } }, 'due', /is text/],
    when: [{ when: 'paidAt IS NULL' }, 'when', /"paidat" does not exist.*double quotes/],
    set: [{ set: 'total = now()' }, 'set', /is of type real/],
    then: [{ then: ['DELETE FROM nowhere WHERE id = ANY($1)'] }, 'then[0]', /"nowhere" does not exist/],
    counter: [{ release: [{ ...release, add: 'sku' }] }, 'release[0].add', /holds a number/],
    overwritten: [
      {
        set: `state = 'closed', "skuId" = NULL`,
        release: [{ ...release, from: 'Order', order: 'id', quantity: 1, match: { sku: 'skuId' } }],
      },
      'release[0]',
      /"set" changes skuId/,
    ],
  } as const;
  const rules = {
    ...Object.fromEntries(Object.entries(CASES).map(([name, [change]]) => [name, { ...base, ...change }])),
    slow: {
      ...base,
      when: `state = 'open' AND NOT EXISTS (SELECT FROM items WHERE order_id = id AND qty < 0)`,
      release: [release],
    },
    shifted: { ...base, due: { ...due, zone: 'UTC' } },
  };
  const config = { defaultTable: 'Order', rules };
  let report;
  beforeAll(async () => (report = await doctor({ config })));

  test.each(Object.entries(CASES))('%s is fatal, with its fix', (name, [, key, text]) => {
    const fatal = report.about(`rules.${name}.${key}`).filter(({ level }) => level === 'fatal');

    expect(fatal.map(({ message, fix }) => `${message} ${fix}`)).toEqual([expect.stringMatching(text)]);
    expect(report.code).toBe(1);
  });

  test('a zone that puts orders in the future is a warning', () => {
    expect(report.about('rules.shifted.due')).toMatchObject([
      { level: 'warning', message: expect.stringContaining('8h in the future') },
    ]);
  });

  test('serve refuses to start on them, and says what to add', async () => {
    const { code, stderr } = await env.cli(['serve'], { config });

    expect([code, stderr]).toEqual([
      1,
      expect.stringMatching(/public\.Order\.createdAt has no time zone.*\nAdd the zone/),
    ]);
  });

  test('the indexes that it prints are the ones that it wants', async () => {
    const advice = [...report.about('rules.slow'), ...report.about('rules.slow.release[0]')];
    expect(advice.map(({ level }) => level)).toEqual(['warning', 'warning', 'warning']);

    for (const { fix } of advice) await env.sql(/CREATE .*;/.exec(fix)[0]);

    const after = await doctor({ config: { rules: { slow: rules.slow } } });
    expect(after.findings.filter(({ level }) => level !== 'ok')).toEqual([]);
  });
});

test('the grants that it prints are enough', async () => {
  const role = unique('closer').replace('-', '_');
  await env.sql(`DROP SCHEMA IF EXISTS order_timeout CASCADE; CREATE ROLE ${role} LOGIN PASSWORD 'secret'`);
  const DATABASE_URL = Object.assign(new URL(env.databaseUrl), { username: role, password: 'secret' }).href;
  const options = {
    config: { rules: { close: { ...OWN_RULE, when: 'status = 0' } } },
    env: { DATABASE_URL },
  };

  const rounds = [];
  for (
    let report = await doctor(options);
    report.code !== 0 && rounds.length < 3;
    report = await doctor(options)
  ) {
    const grants = report.findings.flatMap(({ fix }) => /(CREATE SCHEMA|GRANT) .*;/.exec(fix)?.[0] ?? []);
    await env.sql(grants.join('\n'));
    rounds.push(grants);
  }

  expect(rounds.flat()).toContain(`GRANT SELECT, UPDATE ON "sales"."stock" TO ${role};`);
  expect(await (await env.serve(options)).stop()).toBe(0);
  await env.sql(`DROP OWNED BY ${role} CASCADE; DROP ROLE ${role}`);
});

test('a queue with other arguments is named, and left alone', async () => {
  await env.channel.deleteQueue('order-timeout.wait.30m');
  await env.channel.assertQueue('order-timeout.wait.30m', { durable: true, messageTtl: 5 });

  const { code, about } = await doctor({});

  expect([code, about('rabbitmq')]).toMatchObject([
    1,
    [
      {
        level: 'fatal',
        message: expect.stringContaining('order-timeout.wait.30m exists with other settings'),
      },
    ],
  ]);
  expect((await env.management(`/api/queues/${env.vhost}/order-timeout.wait.30m`)).type).toBe('classic');
});

test('missing permissions on the vhost are named', async () => {
  const name = unique('user');
  await env.management(`/api/users/${name}`, { method: 'PUT', body: { password: 'secret', tags: '' } });
  await env.management(`/api/permissions/${env.vhost}/${name}`, {
    method: 'PUT',
    body: { configure: '', write: '^order-timeout', read: '.*' },
  });
  const AMQP_URL = Object.assign(new URL(env.amqpUrl), { username: name, password: 'secret' }).href;

  const { about } = await doctor({ env: { AMQP_URL } });

  expect(about('rabbitmq')[0]).toMatchObject({
    level: 'fatal',
    message: 'the user lacks the permission to configure, write on amq.default.',
  });
  await env.management(`/api/users/${name}`, { method: 'DELETE' });
});

test('servers that cannot be reached are both reported', async () => {
  const [postgres, rabbit] = [await startProxy(env.databaseUrl), await startProxy(env.amqpUrl)];
  postgres.refuse();
  rabbit.refuse();

  const { code, findings } = await doctor({ env: { DATABASE_URL: postgres.url, AMQP_URL: rabbit.url } });

  expect([code, findings]).toMatchObject([
    1,
    [
      { subject: 'postgres', fix: expect.stringContaining('DATABASE_URL') },
      { subject: 'rabbitmq', fix: expect.stringContaining('AMQP_URL') },
    ],
  ]);
  await Promise.all([postgres.close(), rabbit.close()]);
});
