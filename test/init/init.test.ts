import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import Ajv from 'ajv';
import { parse } from 'yaml';
import { createEnvironment, eventually } from '../support';

let environment, cwd, service;
beforeEach(async () => {
  environment = await createEnvironment({ zone: 'Asia/Shanghai' });
  cwd = mkdtempSync(join(tmpdir(), 'init-'));
});
afterEach(async () => {
  await environment.dispose();
  rmSync(cwd, { recursive: true });
});

const create = (schema) => environment.sql(readFileSync(join(__dirname, 'schemas', `${schema}.sql`), 'utf8'));
const init = (...args) => environment.cli(['init', ...args], { cwd, env: { AMQP_URL: undefined } });
const column = async (query) => (await environment.sql(query)).map((row) => Object.values(row)[0]);

/** Runs `serve` on the file as `init` wrote it, after `placeOrders` has made some orders due. */
async function initAndServe(schema, placeOrders) {
  await create(schema);
  expect(await init()).toMatchObject({ code: 0, stderr: '' });
  await environment.sql(placeOrders);
  service = await environment.serve({ cwd });
}

/** Reading a row fires it if it is overdue, so after this a row that is still open was judged and spared. */
async function read(...ids) {
  for (const id of ids)
    expect((await service.request('GET', `/v1/rules/close-unpaid/${id}`)).status).toBe(200);
}

// Due a second from now, which is after the `since` that init wrote.
const PLACED = "(now() - interval '29 minutes 59 seconds')";

test('a Prisma shop closes its unpaid order with the written file', async () => {
  await initAndServe(
    'prisma',
    `UPDATE "Order" SET "createdAt" = ${PLACED} AT TIME ZONE 'UTC' WHERE id <> 'old'`,
  );
  await environment.publish({ orderId: 'unpaid' });

  await eventually(async () => expect(await column('SELECT stock FROM "Product"')).toEqual([7]));
  await read('old', 'paid');
  expect(await column(`SELECT id FROM "Order" WHERE status = 'CANCELLED'`)).toEqual(['unpaid']);
  const justNow = `now() AT TIME ZONE 'UTC' - "updatedAt" BETWEEN '-1 second' AND '5 minutes'`;
  expect(await column(`SELECT id FROM "Order" WHERE ${justNow}`)).toEqual(['unpaid']);
});

test('the written file points an editor to the JSON Schema, from any folder', async () => {
  await create('prisma');
  mkdirSync(join(cwd, 'config'));

  await init('--config', 'config/shop.yml');

  const text = readFileSync(join(cwd, 'config/shop.yml'), 'utf8');
  const [, reference] = /^# yaml-language-server: \$schema=(\S+)\n/.exec(text);
  const schema = readFileSync(new URL(reference, pathToFileURL(join(cwd, 'config/shop.yml'))), 'utf8');
  const ajv = new Ajv({ strict: false });
  expect(ajv.validate(JSON.parse(schema), parse(text)) || ajv.errors).toBe(true);
});

test('a JPA shop closes the order whose payment failed, and not the captured one', async () => {
  await initAndServe('jpa', `UPDATE sales.customer_order SET created_date = ${PLACED} WHERE id > 1`);
  await environment.publish({ orderId: 2 });

  const stock =
    'SELECT ARRAY[available_quantity, reserved_quantity] FROM sales.inventory ORDER BY warehouse_id';
  await eventually(async () =>
    expect(await column(stock)).toEqual([
      [7, 4],
      [9, 0],
    ]),
  );
  await read(1, 3);
  expect(await column(`SELECT status || ' ' || version FROM sales.customer_order ORDER BY id`)).toEqual([
    'AWAITING_PAYMENT 0',
    'CANCELLED 1',
    'AWAITING_PAYMENT 0',
  ]);
  expect(
    await column('SELECT id::int FROM sales.customer_order WHERE last_modified_date > created_date'),
  ).toEqual([2]);
});

test('a Laravel shop restocks the variant, and leaves paid and cash-on-delivery orders open', async () => {
  await initAndServe(
    'laravel',
    `UPDATE orders SET created_at = ${PLACED} + '1 second' WHERE id IN (2, 3, 4)`,
  );
  await environment.publish({ order_id: 2 });

  await eventually(async () => expect(await column('SELECT stock FROM product_variants')).toEqual([7]));
  await read(1, 3, 4);
  expect(await column(`SELECT id::int FROM orders WHERE status = 'cancelled' ORDER BY id`)).toEqual([2, 5]);
  expect(await column('SELECT stock FROM products')).toEqual([500]);
});

test('a blank is announced, and stops serve', async () => {
  await create('laravel');
  await environment.sql("UPDATE orders SET created_at = '2020-01-01'");
  expect((await init()).stdout).toMatch(/Fill in[^]*due\.zone: .*config\/app\.php/);

  const { code, stdout, stderr } = await environment.cli(['serve'], { cwd });
  expect(code).not.toBe(0);
  expect(stdout + stderr).toMatch(/order-timeout\.yml:\d+: rules\.close-unpaid\.due\.zone: Has no value/);
});

test('init works on a read-only database, and replaces a file only with --force', async () => {
  await create('prisma');
  const [name] = await column('SELECT quote_ident(current_database())');
  await environment.sql(`ALTER DATABASE ${name} SET default_transaction_read_only = on`);
  const file = join(cwd, 'shop.yml');
  writeFileSync(file, 'mine');

  expect(await init('--config', 'shop.yml')).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('--force'),
  });
  expect(readFileSync(file, 'utf8')).toBe('mine');
  const { stdout } = await init('--config', 'shop.yml', '--force', '--json');
  expect(JSON.parse(stdout)).toMatchObject({
    file: 'shop.yml',
    advice: expect.arrayContaining([expect.objectContaining({ path: 'due.zone', blank: false })]),
  });
  expect(readFileSync(file, 'utf8')).toContain('table: Order');
});

test('init writes nothing where it finds no orders', async () => {
  expect(await init()).toMatchObject({ code: 1, stderr: expect.stringContaining('no tables') });
  expect(existsSync(join(cwd, 'order-timeout.yml'))).toBe(false);
});
