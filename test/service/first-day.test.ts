import {
  eventually,
  firingOf,
  OWN_RULE,
  OWN_TABLES,
  ownTables,
  SECRET,
  startHttpMock,
  useEnvironment,
} from '../support';

const env = useEnvironment();
const own = ownTables(env);
const config = (changes = {}) => ({ sweep: '200ms', rules: { close: { ...OWN_RULE, ...changes } } });
let old: string[];

beforeAll(async () => {
  await env.sql(OWN_TABLES);
  old = [await own.order({ age: '2 days' }), await own.order({ age: '3 years' })];
});

test('a dry run reports what would close as it falls due, and changes nothing', async () => {
  const hook = await startHttpMock();
  const endpoint = { url: hook.url, secret: SECRET };
  const service = await env.serve({
    args: ['--dry-run'],
    config: { ...config({ confirm: endpoint }), webhooks: [endpoint] },
  });
  const id = await own.order();
  const reported = () => service.logs.filter(({ msg }) => String(msg).startsWith('dry run: would fire'));

  await eventually(() => expect(reported().map((line) => line.id)).toEqual([old[1], old[0], id]));

  expect(reported()[2].release).toEqual([
    { to: 'sales.stock', lines: [{ sku: `sku-${id}`, warehouse: '1', quantity: 2 }] },
  ]);
  expect(service.output()).toContain('2 rows of sales.orders are more than a day overdue');
  expect((await service.request('GET', `/v1/rules/close/${id}`)).status).toBe(503);
  expect(await service.stop()).toBe(0);
  expect(await env.sql(`SELECT DISTINCT status FROM sales.orders`)).toEqual([{ status: 0 }]);
  expect(await env.sql(`SELECT FROM pg_namespace WHERE nspname = 'order_timeout'`)).toEqual([]);
  expect(await env.management(`/api/queues/${env.vhost}`)).toEqual([]);
  expect(hook.requests).toEqual([]);
  await hook.close();
});

test('rows more than a day overdue stop a new rule, with their count', async () => {
  const { code, stderr } = await env.cli(['serve'], { config: config() });

  expect(code).toBe(1);
  expect(stderr).toMatch(/rules\.close\.since: .* 2 rows of sales\.orders .*\nAdd "since: 20/);
  expect(await env.sql(`SELECT DISTINCT status FROM sales.orders`)).toEqual([{ status: 0 }]);
});

test('with `since` they are left alone, whatever names them; without it again, the rule stops again', async () => {
  const service = await env.serve({
    config: config({ since: new Date(Date.now() - 3_600_000).toISOString() }),
  });
  await env.publish({ orderId: old[0] });

  await firingOf(env, await own.order(), 'close');

  expect((await service.request('GET', `/v1/rules/close/${old[1]}`)).body.state).toBe('ineligible');
  expect([await own.status(old[0]), await own.status(old[1])]).toEqual([0, 0]);
  await service.stop();
  expect((await env.cli(['serve'], { config: config() })).code).toBe(1);
});

test('a rule that has run catches up after a long outage, which a dry run leaves to it', async () => {
  await env.sql('UPDATE sales.orders SET status = 1');
  await (await env.serve({ config: config() })).stop();
  const id = await own.order({ age: '3 days' });
  await env.publish({ orderId: id });

  const dryRun = await env.cli(['serve', '--dry-run', '--once'], { config: config() });
  expect(dryRun).toMatchObject({ code: 0, stdout: expect.stringContaining(`"id":"${id}"`) });
  expect(await env.depth('order-timeout.close')).toBeGreaterThanOrEqual(1);
  await env.serve({ config: config() });

  await firingOf(env, id, 'close');
});

describe('with rows that the usual search would miss or fail on', () => {
  const env = useEnvironment();
  const own = ownTables(env);
  const remind = {
    table: OWN_RULE.table,
    due: OWN_RULE.due,
    when: 'status = 1',
    since: '1970-01-01T00:00:00Z',
  };
  const close = { ...OWN_RULE, when: 'status = 0 AND note::int > 0' };
  const config = { sweep: '200ms', rules: { close, remind } };
  let bad: string, good: string, paid: string;

  beforeAll(async () => {
    await env.sql(OWN_TABLES);
    bad = await own.order({ note: 'none', age: '2 days' });
    good = await own.order({ note: '1' });
    paid = await own.order({ note: 'none', status: 1, age: '2 days' });
  });

  test('a dry run names the row on which `when` raises, and lists the others', async () => {
    const { code, stdout } = await env.cli(['serve', '--dry-run', '--once'], { config });
    const logs = stdout
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line));

    expect(logs.filter(({ subject }) => subject === 'rules.close.when')).toMatchObject([
      { stopsServe: false, msg: expect.stringContaining(`the row "${bad}" (invalid input syntax`) },
    ]);
    expect([code, logs.flatMap(({ id }) => id ?? [])]).toEqual([0, [good, paid]]);
  });

  test('serve starts in spite of that row, and a rule without `set` fires back to its `since`', async () => {
    await env.serve({ config });

    await firingOf(env, good, 'close');
    await firingOf(env, paid, 'remind');
    await firingOf(env, await own.order({ status: 1, age: '5 days' }), 'remind', 100_000);
  }, 150_000);
});
