import { OWN_RULE, OWN_TABLES, ownTables, SECRET, startHttpMock, useEnvironment } from '../support';

const env = useEnvironment();
const own = ownTables(env);
const everything = () =>
  env.sql(`SELECT (SELECT json_agg(o ORDER BY id) FROM sales.orders o) AS orders, (SELECT json_agg(s ORDER BY sku) FROM sales.stock s) AS stock,
                  (SELECT json_agg(c ORDER BY order_id) FROM sales.coupons c) AS coupons`);
const COUPONS = 'UPDATE sales.coupons SET used = false WHERE order_id IN ($ids)';

async function effects(rules: object, ...args: string[]) {
  const before = await everything();
  const { code, stdout, stderr } = await env.cli(['serve', '--dry-run', '--once', '--effects', ...args], {
    config: { rules },
  });
  expect(await everything()).toEqual(before);
  return { code, text: (stdout + stderr).replace(/ +/g, ' ') };
}

beforeAll(async () => {
  await env.sql(`${OWN_TABLES} CREATE TABLE sales.coupons (order_id bigint, used boolean);
                 INSERT INTO sales.coupons VALUES (1, true), (3, true), (4, true)`);
  await own.order({ id: '1', sku: 'pen', age: '33 minutes' });
  await own.order({ id: '2', sku: 'pen', age: '32 minutes' });
  await own.order({ id: '3', sku: 'ink' });
  await own.order({ id: '4', sku: 'pen', age: '1 minute' });
  await env.sql(`INSERT INTO sales.lines VALUES (1, 'gone', 1, 5)`);
});

test('before the first migration it shows rows, stock and `then`, and changes and calls nothing', async () => {
  const hook = await startHttpMock();
  const close = { ...OWN_RULE, then: [COUPONS], confirm: { url: hook.url, secret: SECRET } };
  const remind = {
    table: OWN_RULE.table,
    due: { column: 'created_at', after: '1s' },
    event: 'order.reminded',
  };

  const { code, text } = await effects({ close, remind });

  expect(text).toContain('close: 3 rows of sales.orders would fire now. This is a trial of 3');
  expect(text.match(/^\d status 0 4$/gm).sort()).toEqual(['1 status 0 4', '2 status 0 4', '3 status 0 4']);
  expect(text).toContain('sales.stock sku=pen, warehouse=1 4 locked 6 2\n');
  expect(text).toContain('sales.stock sku=pen, warehouse=1 4 available 0 4\n');
  expect(text).toContain('sales.stock sku=gone, warehouse=1 0 of 5 (no stock row)');
  expect(text).toContain('then[0] 2 UPDATE sales.coupons');
  expect(text).toMatch(/remind: 4 rows .* a trial of 3[^]*raise the event order.reminded/);
  expect([code, hook.requests]).toEqual([0, []]);
  expect(await env.sql(`SELECT FROM pg_namespace WHERE nspname = 'order_timeout'`)).toEqual([]);
  await hook.close();
});

test('it names a row that would fail, waits for no lock, and works during a pause', async () => {
  await env.cli(['migrate']);
  await env.cli(['pause']);
  await own.order({ id: '5', sku: 'cap' });
  await env.sql(`ALTER TABLE sales.orders ADD CONSTRAINT not_two CHECK (id <> 2 OR status = 0)`);
  const checkout = await env.connect();
  await checkout.query(
    `BEGIN; UPDATE sales.stock SET locked = locked WHERE sku = 'ink'; SELECT FROM sales.orders WHERE id = 5 FOR UPDATE`,
  );

  const { code, text } = await effects({ close: OWN_RULE }, '10');

  await checkout.query('ROLLBACK');
  expect(text).toMatch(/^1 status 0 4$/m);
  expect(text).toMatch(/^2 would fail: .*not_two/m);
  expect(text).toMatch(/^3 was not tried: .*another transaction has locked/m);
  expect(text).toMatch(/^5 was not tried: another transaction has locked/m);
  expect([code, await env.sql('SELECT FROM order_timeout.history')]).toEqual([1, []]);
});

test('a slow `then` is cut off, since checkouts would wait behind it', async () => {
  const { text } = await effects({ close: { ...OWN_RULE, then: [COUPONS, 'SELECT pg_sleep(600)'] } }, '1');

  expect(text).toContain('5 was not tried: then[1] takes over 200 ms');
});

test('a number of rows that is not a few is refused', async () => {
  expect(await effects({ close: OWN_RULE }, '5000')).toEqual({
    code: 1,
    text: expect.stringContaining('from 1 to 50'),
  });
});

test('it follows a key of several columns, a view, `stockWhere` and `belowZero`', async () => {
  await env.sql(`
    CREATE TABLE carts (tenant text, id int, open boolean, ends_at timestamptz, PRIMARY KEY (tenant, id));
    CREATE TABLE cart_lines (tenant text, cart_id int, sku text, qty int);
    CREATE VIEW cart_sums AS SELECT tenant, cart_id, sku, sum(qty) AS qty FROM cart_lines GROUP BY 1, 2, 3;
    CREATE TABLE shelf (tenant text, sku text, reserved int, retired boolean);
    INSERT INTO carts VALUES ('a', 7, true, now()), ('b', 7, false, now());
    INSERT INTO cart_lines VALUES ('a', 7, 'pen', 1), ('a', 7, 'pen', 2), ('b', 7, 'pen', 5);
    INSERT INTO shelf VALUES ('a', 'pen', 2, false), ('a', 'pen', 9, true), ('b', 'pen', 5, false)`);
  const release = {
    from: 'cart_sums',
    order: { tenant: 'tenant', cart_id: 'id' },
    quantity: 'qty',
    to: 'shelf',
    match: { tenant: 'tenant', sku: 'sku' },
    stockWhere: 'NOT retired',
    subtract: 'reserved',
    belowZero: 'zero',
  };
  const rule = {
    table: 'carts',
    id: ['tenant', 'id'],
    due: 'ends_at',
    when: 'open',
    set: 'open = false',
    release: [release],
  };

  const { text } = await effects({ rule });

  expect(text.match(/^(\[|public\.shelf).*(open|reserved).*/gm)).toEqual([
    '["a","7"] open true false',
    'public.shelf tenant=a, sku=pen 3 reserved 2 0',
  ]);
});
