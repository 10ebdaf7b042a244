import { createEnvironment, eventually, SECRET, useEnvironment } from '../support';

const env = useEnvironment();
const rule = {
  table: 'orders',
  due: { column: 'created_at', after: '30m' },
  when: 'open',
  set: 'open = false',
};
const configWith = (changes = {}) => ({ rules: { close: { ...rule, ...changes } } });
const confirmWith = (token: string) => ({ confirm: { url: `http://127.0.0.1:1/${token}`, secret: SECRET } });
const config = configWith(confirmWith('hunter2'));
let first;

const problems = async () => (await first.request('GET', '/v1/status')).body.problems;
const expectProblems = (...expected) =>
  eventually(async () => expect(await problems()).toMatchObject(expected));
const warningsOf = async (on, options) =>
  JSON.parse((await on.cli(['doctor', '--json'], options)).stdout).findings.filter(({ fix }) =>
    /namespace/.test(fix),
  );

beforeAll(async () => {
  await env.sql(`
    CREATE TABLE orders (id int PRIMARY KEY, open bool, created_at timestamptz);
    CREATE TABLE bookings (LIKE orders INCLUDING ALL)`);
  first = await env.serve({ config });
});

test('replicas that differ only in a secret and in spacing agree, and no secret is stored', async () => {
  const second = await env.serve({
    config: configWith({ ...confirmWith('rotated'), set: 'open  =\nfalse' }),
  });
  await eventually(async () => expect(await env.sql('SELECT FROM order_timeout.replicas')).toHaveLength(2));
  await expectProblems();
  expect(JSON.stringify(await env.sql('SELECT * FROM order_timeout.replicas'))).not.toMatch(
    /hunter2|rotated|whsec/,
  );
  await second.stop();
});

test('replicas with different rules are named until the deploy is over', async () => {
  const changed = configWith({ ...confirmWith('hunter2'), due: { ...rule.due, after: '1h' } });
  expect(await warningsOf(env, { config: changed })).toMatchObject([{ subject: 'rules.close' }]);
  const second = await env.serve({ config: changed });
  await expectProblems({
    code: 'rules_differ',
    subject: 'close',
    detail: expect.stringContaining(`:${second.process.pid} with version`),
  });

  // One that is killed says no farewell.
  second.process.kill('SIGKILL');
  await env.sql(
    `UPDATE order_timeout.replicas SET seen_at = now() - interval '1 minute' WHERE name LIKE $1`,
    [`%:${second.process.pid}`],
  );
  await expectProblems();
});

test('another application on the same database is named', async () => {
  const other = await env.serve({ config: configWith({ table: 'bookings' }) });
  await expectProblems({ code: 'database_shared', detail: expect.stringContaining('on public.bookings') });
  await other.stop();
  await expectProblems();
});

test('another installation on the same vhost, or with another vhost, is named', async () => {
  const elsewhere = await createEnvironment();
  try {
    expect(await warningsOf(env, { config, env: { AMQP_URL: elsewhere.amqpUrl } })).toMatchObject([
      { subject: 'order_timeout', message: expect.stringContaining(elsewhere.vhost) },
    ]);
    const sameVhost = { env: { AMQP_URL: env.amqpUrl } };
    expect(await warningsOf(elsewhere, sameVhost)).toMatchObject([{ subject: 'order-timeout.close' }]);
    await elsewhere.serve(sameVhost);
    await expectProblems({ code: 'vhost_shared', detail: 'consumers: 2, replicas: 1' });
  } finally {
    await elsewhere.dispose();
  }
});
