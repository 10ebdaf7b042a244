import { eventually, sleep, startHttpMock, useEnvironment } from '../support';

const TABLES = ['steady', 'dead', 'mixed', 'slow'];
const env = useEnvironment();
const answers: Record<string, (id: number) => unknown> = {};
let shop;

beforeAll(async () => {
  shop = await startHttpMock(({ path }) => {
    const [, table, id] = path.split('/');
    return answers[table](Number(id));
  });
  const rules = {};
  for (const table of TABLES) {
    await env.sql(
      `CREATE TABLE ${table} (id int PRIMARY KEY, open boolean NOT NULL DEFAULT true, due_at timestamptz)`,
    );
    const call = {
      url: `${shop.url}/${table}/{id}`,
      concurrency: 8,
      timeout: table === 'slow' ? '3s' : '15s',
    };
    rules[table] = { table, due: 'due_at', when: 'open', done: 'NOT open', call };
  }
  await env.serve({ config: { sweep: '500ms', defaultTable: 'steady', rules } });
});
afterAll(() => shop.close());

const fallDue = (table: string, first: number, last: number) =>
  env.sql(`INSERT INTO ${table} (id, due_at)
           SELECT n, now() - interval '1 hour' + n * interval '1 second' FROM generate_series(${first}, ${last}) n`);
const close = (table: string, id: number) =>
  env.sql(`UPDATE ${table} SET open = false WHERE id = ${id}`).then(() => ({}));
const calls = (table: string) => shop.requests.filter(({ path }) => path.startsWith(`/${table}/`)).length;
const hasFired = (table: string, count: number) =>
  eventually(
    async () =>
      expect(await env.sql('SELECT FROM order_timeout.history WHERE rule = $1', [table])).toHaveLength(count),
    60_000,
  );

test.concurrent('calls fill the slots that `concurrency` allows, and no more', async () => {
  let [open, most] = [0, 0];
  answers.steady = async (id) => {
    most = Math.max(most, ++open);
    await Promise.all([close('steady', id), sleep(200)]);
    open--;
  };

  await fallDue('steady', 1, 120);

  await hasFired('steady', 120);
  expect([most, calls('steady')]).toEqual([8, 120]);
});

test.concurrent('a dead endpoint is probed, and everything closes once it is back', async () => {
  answers.dead = () => ({ status: 503 });
  await fallDue('dead', 1, 400);
  await eventually(() => expect(calls('dead')).toBeGreaterThan(60), 60_000);
  await sleep(1000);
  expect(calls('dead')).toBeLessThan(120);

  answers.dead = (id) => close('dead', id);

  await hasFired('dead', 400);
});

test.concurrent('rows that always fail do not keep healthy ones waiting', async () => {
  answers.mixed = (id) => (id <= 1000 ? { status: 500 } : close('mixed', id));
  await fallDue('mixed', 1, 1000);
  await eventually(() => expect(calls('mixed')).toBeGreaterThan(40), 60_000);

  await fallDue('mixed', 1001, 1050);

  await hasFired('mixed', 50);
  expect(calls('mixed')).toBeLessThan(1000);
  await env.sql('UPDATE mixed SET due_at = NULL');
});

test.concurrent('nor do rows on which the endpoint hangs', async () => {
  answers.slow = (id) => (id <= 300 ? new Promise(() => {}) : close('slow', id));
  await fallDue('slow', 1, 300);
  await eventually(() => expect(calls('slow')).toBeGreaterThanOrEqual(8), 60_000);

  await fallDue('slow', 301, 350);

  await hasFired('slow', 50);
  expect(calls('slow')).toBeLessThan(150);
  await env.sql('UPDATE slow SET due_at = NULL');
});
