// Each draft is run: `doctor` must accept it, and it must close the right orders and give back the right stock.
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fireDue } from '../../src/testing';
import { ORDERS, orders, STATUS, useGuesses } from './guess';

const { environment, guess } = useGuesses();
const folder = mkdtempSync(join(tmpdir(), 'init-'));
const settings = join(folder, 'order-timeout.yml');
afterAll(() => rmSync(folder, { recursive: true }));

const column = async (query) => (await environment.sql(query)).map((row) => Object.values(row)[0]);
const TWO_ORDERS = `${ORDERS} INSERT INTO orders VALUES (1, 'unpaid', now()), (2, 'paid', now());`;

/** The ids that the file closes once this much time has passed. */
async function run(file, ahead = '31m') {
  await environment.sql('DROP SCHEMA IF EXISTS order_timeout CASCADE');
  writeFileSync(settings, file);
  const { fired, failed } = await fireDue({ databaseUrl: environment.databaseUrl, settings, ahead });
  expect(failed).toEqual([]);
  return fired.map(({ id }) => id).sort();
}

async function expectDoctorToPass(file) {
  writeFileSync(settings, `broker: off\n${file}`);
  expect(await environment.cli(['doctor'], { cwd: folder, env: { AMQP_URL: undefined } })).toMatchObject({
    code: 0,
  });
}

test('stock is not a cart that shares a uuid column, nor found by its own serial id', async () => {
  const { file } = await guess(`${TWO_ORDERS}
    CREATE TABLE product (product_id int PRIMARY KEY, uuid uuid UNIQUE);
    CREATE TABLE basket_item (id int PRIMARY KEY, uuid uuid UNIQUE, product_id int REFERENCES product, qty int);
    CREATE TABLE product_stock (product_stock_id int PRIMARY KEY,
      product_stock_product_id int UNIQUE REFERENCES product, qty int, manage_stock boolean);
    CREATE TABLE order_line (id int PRIMARY KEY, uuid uuid UNIQUE, order_line_order_id int REFERENCES orders, product_id int, qty int);
    INSERT INTO product VALUES (1), (2);
    INSERT INTO product_stock VALUES (1, 2, 0, false), (2, 1, 5, true);
    INSERT INTO order_line VALUES (1, NULL, 1, 1, 2), (2, NULL, 1, 2, 3), (3, NULL, 2, 1, 9)`);
  expect(await run(file)).toEqual(['1']);
  expect(await column('SELECT qty FROM product_stock ORDER BY 1')).toEqual([0, 7]);
});

test('an order that began as a cart counts from its checkout, and only lowers what is on hold', async () => {
  const { file, advice } = await guess(`
    CREATE TABLE app_order (id int PRIMARY KEY, state text, payment_state text, created_at timestamptz, checkout_completed_at timestamptz);
    CREATE TABLE app_promotion_order (order_id int REFERENCES app_order, promotion_id int);
    CREATE TABLE app_variant (id int PRIMARY KEY, on_hold int, on_hand int, tracked boolean);
    CREATE TABLE app_order_item (order_id int REFERENCES app_order, variant_id int REFERENCES app_variant, quantity int);
    INSERT INTO app_order VALUES (1, 'new', 'awaiting_payment', '2020-01-01', now()), (2, 'cart', 'cart', now(), NULL),
      (3, 'new', 'paid', now(), now()), (4, 'cancelled', 'cancelled', now(), now());
    INSERT INTO app_variant VALUES (1, 5, 10, true), (2, 0, 0, false);
    INSERT INTO app_order_item VALUES (1, 1, 2), (1, 2, 1), (3, 1, 3)`);
  expect(advice['due.column']).toContain('checkout_completed_at');
  expect(await run(file)).toEqual(['1']);
  expect(await column('SELECT ARRAY[on_hold, on_hand] FROM app_variant ORDER BY id')).toEqual([
    [3, 10],
    [0, 0],
  ]);
});

test('a version that lines refer to is not raised, and picks the lines', async () => {
  const { file, advice } = await guess(`${orders(`${STATUS}, created_at timestamptz, version int`)}
    CREATE TABLE order_items (order_id int REFERENCES orders, version int, sku text, qty int);
    CREATE INDEX ON order_items (order_id, version);
    CREATE TABLE stock (sku text PRIMARY KEY, qty int);
    INSERT INTO orders VALUES (1, 'unpaid', now(), 2);
    INSERT INTO order_items VALUES (1, 1, 'a', 9), (1, 2, 'a', 2);
    INSERT INTO stock VALUES ('a', 5)`);
  expect(advice.set).toContain('version is left alone');
  await run(file);
  expect(await column('SELECT ARRAY[version, qty] FROM orders, stock')).toEqual([[2, 7]]);
});

test('lines called goods, with no foreign key, hold the id and not the number called order_id', async () => {
  const { file, rule, advice } = await guess(`
    CREATE TABLE x_order (id int PRIMARY KEY, order_id varchar UNIQUE, ${STATUS}, add_time timestamptz);
    CREATE TABLE x_order_goods (id int PRIMARY KEY, order_id int, goods_id int, product_id int, number int, deleted boolean);
    CREATE TABLE x_goods (id int PRIMARY KEY, name text);
    CREATE TABLE x_goods_product (id int PRIMARY KEY, goods_id int, number int);
    CREATE TABLE x_system (id int PRIMARY KEY, key_name text, key_value text);
    INSERT INTO x_system VALUES (1, 'order_unpaid_minutes', '10'), (2, 'order_unconfirm_days', '7'), (3, 'pay_secret', 'hush');
    INSERT INTO x_order VALUES (1, '2', 'unpaid', now()), (2, '1', 'paid', now());
    INSERT INTO x_goods_product VALUES (7, 1, 5);
    INSERT INTO x_order_goods VALUES (1, 1, 1, 7, 2, false), (2, 1, 1, 7, 3, true), (3, 2, 1, 7, 9, false)`);
  expect(rule.id).toBe('id');
  expect(advice['release.order']).toContain('No foreign key');
  expect(file).not.toContain('hush');
  expect(await run(file, '9m')).toEqual([]);
  expect(await run(file, '11m')).toEqual(['1']);
  expect(await column('SELECT number FROM x_goods_product')).toEqual([7]);
});

test('numbered statuses, Chinese comments and a table of settings give a working rule once the zone is filled in', async () => {
  const { file, blanks, advice } = await guess(`
    CREATE TABLE m_order (id bigint PRIMARY KEY, order_sn text, status int, create_time timestamp, payment_time timestamp);
    COMMENT ON COLUMN m_order.status IS '状态：0->待付款；1->待发货；4->已关闭';
    CREATE TABLE m_order_item (id bigint PRIMARY KEY, order_id bigint, order_sn text, product_id bigint, product_sku_id bigint, product_quantity int);
    CREATE TABLE m_order_config (id int PRIMARY KEY, flash_overtime int, usual_overtime int, confirm_overtime int);
    COMMENT ON COLUMN m_order_config.flash_overtime IS '秒杀超时(分)';
    COMMENT ON COLUMN m_order_config.usual_overtime IS '普通订单超时(分)';
    CREATE TABLE g_product (id bigint PRIMARY KEY, stock int);
    CREATE TABLE g_sku_stock (id bigint PRIMARY KEY, product_id bigint, stock int, lock_stock int);
    INSERT INTO m_order_config VALUES (1, 5, 120, 15);
    INSERT INTO m_order VALUES (1, 'A', 0, localtimestamp - interval '1 hour'), (2, 'B', 1, localtimestamp - interval '1 hour');
    INSERT INTO g_product VALUES (1, 100);
    INSERT INTO g_sku_stock VALUES (8, 1, 50, 2);
    INSERT INTO m_order_item VALUES (1, 1, 'A', 1, 8, 2), (2, 2, 'B', 1, 8, 4)`);
  expect(blanks).toEqual(['due.zone']);
  expect(advice['due.after']).toMatch(/It holds 120\..*flash_overtime/);
  const filled = file.replace(/ zone:\n/, ' zone: Asia/Shanghai\n');
  await expectDoctorToPass(filled);
  expect(await run(filled, '31m')).toEqual([]);
  expect(await run(filled, '61m')).toEqual(['1']);
  expect(await column('SELECT ARRAY[s.stock, lock_stock, p.stock] FROM g_sku_stock s, g_product p')).toEqual([
    [50, 0, 100],
  ]);
});

test("tenants get a key of two columns, and each tenant's own timeout", async () => {
  const { file } = await guess(`
    CREATE TABLE tenants (id text PRIMARY KEY, payment_timeout_minutes int);
    CREATE TABLE orders (tenant_id text, id int, ${STATUS}, created_at timestamptz, PRIMARY KEY (tenant_id, id));
    CREATE TABLE order_lines (tenant_id text, order_id int, sku text, qty int);
    CREATE TABLE stock (tenant_id text, sku text, available int, deleted_at timestamptz);
    CREATE UNIQUE INDEX ON stock (tenant_id, sku) WHERE deleted_at IS NULL;
    INSERT INTO tenants VALUES ('a', 10), ('b', 60);
    INSERT INTO orders VALUES ('a', 7, 'unpaid', now()), ('b', 7, 'unpaid', now());
    INSERT INTO order_lines VALUES ('a', 7, 'mug', 2), ('b', 7, 'mug', 3);
    INSERT INTO stock VALUES ('a', 'mug', 10, NULL), ('a', 'mug', 20, now()), ('b', 'mug', 30, NULL)`);
  await expectDoctorToPass(file);
  expect(await run(file)).toEqual(['["a","7"]']);
  expect(await column('SELECT available FROM stock ORDER BY 1')).toEqual([12, 20, 30]);
});

test('a bank transfer gets days, and cash on delivery never closes', async () => {
  const { file, advice } =
    await guess(`CREATE TYPE method AS ENUM ('card', 'bank_transfer', 'cash_on_delivery');
    ${orders(`${STATUS}, created_at timestamptz, payment_method method`)}
    INSERT INTO orders SELECT n, 'unpaid', now(), m FROM unnest(enum_range(NULL::method)) WITH ORDINALITY t(m, n)`);
  expect(advice['due.after']).toContain("'bank_transfer' get 7 days");
  expect(advice.when).toMatch(/'cash_on_delivery'.*never close/);
  expect(await run(file)).toEqual(['1']);
  expect(await run(file, '8d')).toEqual(['2']);
});

test('a child line is not counted twice, and unlimited stock stays so', async () => {
  const { file } = await guess(`${TWO_ORDERS}
    CREATE TABLE order_items (item_id int PRIMARY KEY, order_id int, parent_item_id int, sku text, qty_ordered int);
    CREATE TABLE products (id int PRIMARY KEY, sku text UNIQUE, stock int);
    INSERT INTO products VALUES (1, 'mug', 5), (2, 'ebook', -1);
    INSERT INTO order_items VALUES (1, 1, NULL, 'mug', 2), (2, 1, 1, 'mug', 2), (3, 1, NULL, 'ebook', 1)`);
  await run(file);
  expect(await column('SELECT stock FROM products ORDER BY id')).toEqual([7, -1]);
});

test.each([
  [
    'allocations between the lines and the stock',
    `${TWO_ORDERS} CREATE TABLE order_orderline (id int PRIMARY KEY, order_id int REFERENCES orders, quantity int);
     CREATE TABLE stock (id int PRIMARY KEY, quantity int, quantity_allocated int);
     CREATE TABLE allocation (order_line_id int REFERENCES order_orderline, stock_id int REFERENCES stock, quantity_allocated int);
     INSERT INTO order_orderline VALUES (5, 1, 3); INSERT INTO stock VALUES (1, 50, 9); INSERT INTO allocation VALUES (5, 1, 2)`,
    'SELECT quantity_allocated FROM stock',
  ],
  [
    'a warehouse on the order',
    `${orders(`${STATUS}, created_at timestamptz, warehouse_id int`)} INSERT INTO orders VALUES (1, 'unpaid', now(), 2);
     CREATE TABLE order_lines (order_id int, sku text, qty int); INSERT INTO order_lines VALUES (1, 'a', 2);
     CREATE TABLE stock (sku text, warehouse_id int, qty int, PRIMARY KEY (sku, warehouse_id));
     INSERT INTO stock VALUES ('a', 1, 0), ('a', 2, 5)`,
    'SELECT qty FROM stock WHERE warehouse_id = 2',
  ],
  [
    'an order that is its own line, with its statuses in a table',
    `CREATE TABLE order_statuses (id int PRIMARY KEY, name text); INSERT INTO order_statuses VALUES (1, 'Awaiting payment'), (2, 'Canceled');
     ${orders('order_status_id int, created_at timestamptz, goods_id int, goods_count int')} INSERT INTO orders VALUES (1, 1, now(), 4, 2);
     CREATE TABLE goods_info (goods_id int PRIMARY KEY, stock_num int); INSERT INTO goods_info VALUES (4, 5)`,
    'SELECT stock_num FROM goods_info',
  ],
  [
    'a tracking flag on the variant, and one stock location',
    `${TWO_ORDERS} CREATE TABLE line_items (order_id int, variant_id int, quantity int); INSERT INTO line_items VALUES (1, 1, 2), (1, 2, 2);
     CREATE TABLE variants (id int PRIMARY KEY, track_inventory boolean); INSERT INTO variants VALUES (1, true), (2, false);
     CREATE TABLE stock_items (id int PRIMARY KEY, variant_id int, stock_location_id int, count_on_hand int);
     INSERT INTO stock_items VALUES (8, 1, 1, 5), (9, 2, 1, 0)`,
    'SELECT sum(count_on_hand)::int FROM stock_items',
  ],
])('stock comes back with %s', async (_, schema, count) => {
  expect(await run((await guess(schema)).file)).toEqual(['1']);
  expect(await column(count)).toEqual([7]);
});
