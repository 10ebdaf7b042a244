import { eventually, useEnvironment, watchEvents } from '../support';

const env = useEnvironment();
const rule = { table: 'orders', due: 'due_at', when: `status = 'unpaid'` };
const data = {
  total: 'total',
  status: 'status',
  share: '10 / parts',
  备注: 'note',
  tags: `'{"n": 1e30}'::json`,
};
let events;

beforeAll(async () => {
  await env.sql(`
    CREATE TABLE orders (id int PRIMARY KEY, status text DEFAULT 'unpaid', due_at timestamptz DEFAULT now(),
                         total numeric DEFAULT 9007199254740993.10, parts int DEFAULT 1, note text);
    CREATE TABLE carts (LIKE orders INCLUDING ALL)`);
  const close = { ...rule, set: `status = 'closed'`, data, event: 'order.closed' };
  const remind = { ...rule, table: 'carts', data, event: 'cart.left' };
  await env.serve({ config: { sweep: '300ms', defaultTable: 'orders', rules: { close, remind } } });
  events = await watchEvents(env);
});

test.each([
  ['orders', 'close', 'closed'],
  ['carts', 'remind', 'unpaid'],
])(
  'events from %s carry the values, and a row whose data is bad fails alone',
  async (table, name, status) => {
    await env.sql(
      `INSERT INTO ${table} (id, parts, note) VALUES (1, 1, '"好"'), (2, 0, NULL), (3, 1, repeat('好', 6000)), (4, 1, NULL)`,
    );

    const raised = () =>
      events.filter(({ data }) => data.rule === name).sort((a, b) => a.subject - b.subject);
    await eventually(() => expect(raised()).toHaveLength(2));

    expect(raised()).toMatchObject([
      { subject: '1', data: { data: { status, share: 10, 备注: '"好"', tags: { n: 1e30 } } } },
      { subject: '4', data: { data: { 备注: null } } },
    ]);
    expect(raised()[0].text).toContain('9007199254740993.10');
    expect(
      await env.sql('SELECT row_id, reason FROM order_timeout.holds WHERE rule = $1 ORDER BY 1', [name]),
    ).toEqual([
      { row_id: '2', reason: 'division by zero' },
      { row_id: '3', reason: 'its "data" comes to more than 16384 bytes of JSON' },
    ]);
  },
);

test('doctor names the value, or the `done`, that Postgres refuses', async () => {
  const bad = {
    ...rule,
    done: 'closed',
    call: 'http://127.0.0.1:9/{id}',
    data: { a: 'totl', b: 'sum(total)' },
  };

  const { code, stdout } = await env.cli(['doctor'], { config: { rules: { bad } } });

  expect(code).not.toBe(0);
  for (const key of ['done', 'data.a', 'data.b']) expect(stdout).toContain(`rules.bad.${key}`);
  expect(stdout).not.toContain('rules.bad.when');
});
