import { firingOf, MESSAGES_ONLY, useEnvironment } from '../support';

const env = useEnvironment();
let service;

const OPEN = `status text DEFAULT 'open', due timestamptz DEFAULT now()`;
const SCHEMA = `
  CREATE TABLE stock (sku text PRIMARY KEY, free int NOT NULL DEFAULT 0);
  CREATE TABLE numbered (id int PRIMARY KEY, order_no bigint UNIQUE, code text UNIQUE, buyer int, token uuid UNIQUE, ${OPEN});
  CREATE TABLE by_id (order_id int REFERENCES numbered, sku text, qty int);
  CREATE TABLE by_code (ref text REFERENCES numbered (code), sku text, qty int);
  CREATE TABLE loose (order_id int, code text, token uuid, buyer int, sku text, qty int);
  CREATE TABLE carts (id int PRIMARY KEY);
  CREATE TABLE cart_lines (cart_id int REFERENCES carts, sku text, qty int);
  CREATE TABLE checkouts (id int PRIMARY KEY, cart_id int UNIQUE REFERENCES carts, ${OPEN});
  CREATE TABLE invoices (order_id int PRIMARY KEY REFERENCES numbered, ${OPEN});

  CREATE TABLE tenants (tenant text, id int, ${OPEN}, PRIMARY KEY (tenant, id)) PARTITION BY LIST (tenant);
  CREATE TABLE tenants_acme PARTITION OF tenants FOR VALUES IN ('acme');
  CREATE TABLE tenants_rest PARTITION OF tenants DEFAULT;
  CREATE TABLE tenant_lines (tenant text, order_id int, sku text, qty int, FOREIGN KEY (tenant, order_id) REFERENCES tenants);
  CREATE TABLE coupons (tenant text, order_id int, used boolean DEFAULT true);

  CREATE TABLE dated (id int, ${OPEN}, PRIMARY KEY (id, due)) PARTITION BY RANGE (due);
  CREATE TABLE dated_all PARTITION OF dated DEFAULT;
  CREATE TABLE sharded (shop int, id serial, ${OPEN}, PRIMARY KEY (shop, id)) PARTITION BY HASH (shop);
  CREATE TABLE sharded_all PARTITION OF sharded FOR VALUES WITH (MODULUS 1, REMAINDER 0);

  CREATE SCHEMA extensions;
  CREATE EXTENSION citext SCHEMA extensions;
  CREATE TABLE cased (id extensions.citext PRIMARY KEY, ${OPEN});
  CREATE TABLE cased_lines (order_id extensions.citext, sku text, qty int);
  CREATE DOMAIN positive AS int CHECK (VALUE > 0);
  CREATE DOMAIN order_key AS positive;
  CREATE TABLE domains (id order_key PRIMARY KEY, ${OPEN});
  CREATE TABLE narrow (id int PRIMARY KEY, ${OPEN});`;

const closing = (table: string, id: unknown, from?: string, order?: unknown, more = {}) => ({
  table,
  id,
  due: 'due',
  when: `status = 'open'`,
  set: `status = 'closed'`,
  release: from ? [{ from, order, quantity: 'qty', to: 'stock', match: { sku: 'sku' }, add: 'free' }] : [],
  ...more,
});

const RULES = {
  'by-number': closing('numbered', 'order_no', 'by_id', 'order_id'),
  'by-code': closing('numbered', 'id', 'by_code', 'ref'),
  paired: closing('numbered', 'token', 'loose', { code: 'code' }),
  cart: closing('checkouts', 'id', 'cart_lines', { cart_id: 'cart_id' }),
  invoice: closing('invoices', 'order_id', 'by_id', 'order_id'),
  tenants: closing('tenants', ['tenant', 'id'], 'tenant_lines', 'order_id', {
    then: ['UPDATE coupons SET used = false WHERE (tenant, order_id) IN ($ids)'],
  }),
  dated: closing('dated', 'id', 'loose', 'order_id'),
  sharded: closing('sharded', 'id'),
  cased: closing('cased', 'id', 'cased_lines', 'order_id'),
  domains: closing('domains', 'id', undefined, undefined, {
    then: [
      `UPDATE coupons SET used = false WHERE tenant = '$2 $ids' AND order_id IN ($ids)`,
      `UPDATE coupons SET used = false WHERE tenant = 'array' AND order_id = ANY($1)`,
    ],
  }),
  narrow: closing('narrow', 'id'),
};

beforeAll(async () => {
  await env.sql(SCHEMA);
  service = await env.serve({ config: { ...MESSAGES_ONLY, defaultTable: 'numbered', rules: RULES } });
});

const stocked = (...skus: string[]) => env.sql('INSERT INTO stock (sku) SELECT unnest($1::text[])', [skus]);
const free = async (...skus: string[]) =>
  (await env.sql('SELECT free FROM stock WHERE sku = ANY($1) ORDER BY array_position($1, sku)', [skus])).map(
    (row) => row.free,
  );
const read = (rule: string, id: string) =>
  service.request('GET', `/v1/rules/${rule}/${encodeURIComponent(id)}`);

async function fire(rule: string, id: string, stored = id) {
  await env.publish({ rule, orderId: id });
  return firingOf(env, stored, rule);
}

test.each([
  [7, 1001],
  [8, 202612250001],
])('order %d, known by its number %d, releases its own lines', async (id, number) => {
  await stocked(`own-${id}`, `other-${id}`);
  await env.sql(`INSERT INTO numbered (id, order_no, status) VALUES (${id}, ${number}, 'open'), (${id + 994}, NULL, 'paid');
    INSERT INTO by_id VALUES (${id}, 'own-${id}', 2), (${id + 994}, 'other-${id}', 5)`);

  const { released } = await fire('by-number', String(number));

  expect(await free(`own-${id}`, `other-${id}`)).toEqual([2, 0]);
  expect(released).toEqual([{ to: 'public.stock', lines: [{ sku: `own-${id}`, quantity: 2 }] }]);
});

test('lines join through a foreign key to another column, a stated pair, or a table that both refer to', async () => {
  const token = '0b9f6c52-7a51-4f0e-9d55-3c1a2e4b6d70';
  await stocked('code', 'pair', 'cart', 'invoice');
  await env.sql(`INSERT INTO numbered (id, code, token) VALUES (20, 'A20', NULL), (21, 'A21', '${token}'), (22, NULL, NULL);
    INSERT INTO by_code VALUES ('A20', 'code', 1); INSERT INTO loose (code, sku, qty) VALUES ('A21', 'pair', 2);
    INSERT INTO carts VALUES (1), (2); INSERT INTO checkouts VALUES (1, 2);
    INSERT INTO cart_lines VALUES (1, 'cart', 50), (2, 'cart', 3);
    INSERT INTO invoices VALUES (22); INSERT INTO by_id VALUES (22, 'invoice', 4)`);

  await Promise.all([fire('by-code', '20'), fire('paired', token), fire('cart', '1'), fire('invoice', '22')]);

  expect(await free('code', 'pair', 'cart', 'invoice')).toEqual([1, 2, 3, 4]);
});

test("a key of two columns closes one tenant's order, and leaves the other's stock and coupon alone", async () => {
  await stocked('acme', 'globex');
  await env.sql(`INSERT INTO tenants VALUES ('acme', 7, 'open'), ('globex', 7, 'paid');
    INSERT INTO tenant_lines VALUES ('acme', 7, 'acme', 2), ('globex', 7, 'globex', 5);
    INSERT INTO coupons VALUES ('acme', 7), ('globex', 7)`);

  await fire('tenants', '[ "acme", 7 ]', '["acme","7"]');

  expect(await free('acme', 'globex')).toEqual([2, 0]);
  expect(await env.sql('SELECT tenant FROM coupons WHERE order_id = 7 AND used')).toEqual([
    { tenant: 'globex' },
  ]);
  expect((await read('tenants', '["acme","07"]')).body.state).toBe('fired');
  expect((await read('tenants', '["globex","7"]')).body.state).toBe('ineligible');
  for (const id of ['7', '["acme"]', '["acme","x"]', '["acme",null]', '["\\ud800","7"]', '["acme","7","1"]'])
    expect([id, (await read('tenants', id)).status]).toEqual([id, 404]);
});

test.each(['a"b\\c', 'x","9', "it's {1,2}", '\t\n\u0001\u007f/', '店铺 😀\u2028', ''])(
  'Postgres spells a key with the part %j as the service does',
  async (tenant) => {
    await env.sql('INSERT INTO tenants VALUES ($1, 9)', [tenant]);

    expect(await fire('tenants', JSON.stringify([tenant, '9']))).toMatchObject({ source: 'message' });
  },
);

test('a table partitioned by date works, and so does one whose ids come from one sequence', async () => {
  await stocked('dated');
  await env.sql(`INSERT INTO dated VALUES (30); INSERT INTO loose (order_id, sku, qty) VALUES (30, 'dated', 2);
    INSERT INTO sharded VALUES (1, 30)`);

  await Promise.all([fire('dated', '30'), fire('sharded', '30')]);

  expect(await free('dated')).toEqual([2]);
});

test('citext off the search path matches in any letter case, in the lines too', async () => {
  await stocked('cased');
  await env.sql(`INSERT INTO cased VALUES ('Ab-1'); INSERT INTO cased_lines VALUES ('aB-1', 'cased', 2)`);

  expect((await fire('cased', 'AB-1', 'Ab-1')).released).toHaveLength(1);
  expect(await free('cased')).toEqual([2]);
});

test('a domain over a domain is an id, and "then" takes $ids or $1', async () => {
  await env.sql(
    `INSERT INTO domains VALUES (40); INSERT INTO coupons VALUES ('$2 $ids', 40), ('array', 40), ('array', 41)`,
  );

  await fire('domains', '40');

  expect(await env.sql('SELECT order_id FROM coupons WHERE order_id >= 40 AND used')).toEqual([
    { order_id: 41 },
  ]);
});

test('an id column may be widened while the service runs', async () => {
  await env.sql('ALTER TABLE narrow ALTER id TYPE bigint; INSERT INTO narrow VALUES (9007199254740993)');

  expect(await fire('narrow', '9007199254740993')).toMatchObject({ source: 'message' });
});

test('a key or a join that cannot be right is refused, with the fix', async () => {
  await env.sql('INSERT INTO sharded VALUES (1, 50), (2, 50)');
  const then = (statement: string) => [undefined, undefined, { then: [statement] }] as const;
  const cases = {
    tenants: [closing('tenants', 'id'), /several rows\.\n.*"id: \[tenant, id\]"/],
    twins: [closing('sharded', 'id'), /several rows\.\n.*"id: \[shop, id\]"/],
    unindexed: [closing('numbered', ['buyer', 'status']), /\(buyer, status\) has no unique index/],
    half: [
      closing('tenants', ['tenant', 'id'], 'loose', 'order_id'),
      /\n.*\{ tenant: tenant, order_id: id \}/,
    ],
    shared: [closing('numbered', 'id', 'loose', { buyer: 'buyer' }), /could belong to several orders/],
    elsewhere: [closing('numbered', 'id', 'cart_lines', 'cart_id'), /refers to public\.carts\.id, not to/],
    cart: [closing('checkouts', 'id', 'cart_lines', 'cart_id'), /\nWrite "order: \{ cart_id: cart_id \}"/],
    against: [
      closing('numbered', 'id', 'by_id', { order_id: 'order_no' }),
      /\nWrite "order: \{ order_id: id \}"/,
    ],
    types: [
      closing('numbered', 'id', 'loose', { token: 'id' }),
      /is uuid and .* is integer, so they never match/,
    ],
    'no-id': [closing('numbered', 'id', 'loose', 'code'), /\n.*"order: \{ code: code \}"/],
    'text-id': [closing('numbered', 'code', 'loose', 'order_id'), /\n.*"order: \{ order_id: id \}"/],
    second: [closing('narrow', 'id', ...then('DELETE FROM coupons WHERE order_id = $2')), /no parameter \$2/],
    array: [
      closing('tenants', ['tenant', 'id'], ...then('DELETE FROM coupons WHERE tenant = ANY($1)')),
      /\n.*IN \(\$ids\)/,
    ],
  } as const;
  const rules = Object.fromEntries(Object.entries(cases).map(([name, [rule]]) => [name, rule]));

  const { code, stderr } = await env.cli(['serve'], { config: { defaultTable: 'numbered', rules } });

  expect(code).not.toBe(0);
  for (const [name, [, expected]] of Object.entries(cases))
    expect(stderr.split('\n\n').find((part) => part.includes(`rules.${name}.`))).toMatch(expected);
});
