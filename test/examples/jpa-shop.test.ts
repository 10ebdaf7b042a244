import { randomBytes } from 'node:crypto';
import { eventually, firingOf, useEnvironment } from '../support';
import { loadExample, readExample, serveExample, shopCatalog, sqlFromGuide, type Example } from './example';

// A role outlives its database. Jest runs this before the environment's own `afterAll`, being declared first.
afterAll(async () => {
  await shop?.stop();
  await env.sql(`DROP OWNED BY ${role} CASCADE; DROP ROLE ${role}`);
});

// The database, the shop's times and the process are in three zones.
const env = useEnvironment({ zone: 'Europe/Berlin' });
const role = `closer_${randomBytes(6).toString('hex')}`;
const order = (n: number) => String(1900000000000000000n + BigInt(n));
let shop: Example, catalogBefore, dryRun, beforeGrants;

async function place(n: number, payMethod: string, age: string) {
  await env.sql(
    `INSERT INTO sales.orders (id, member_id, status, pay_method, created_at)
     VALUES ($1, 2, 0, $2, (now() - $3::interval) AT TIME ZONE 'Asia/Shanghai')`,
    [order(n), payMethod, age],
  );
  return order(n);
}

async function rowsChanged(sql: string, ...values: unknown[]) {
  return (await (await env.connect()).query(sql, values)).rowCount;
}

// The service runs as a role that has the guide's grants and no others.
beforeAll(async () => {
  await loadExample(env, 'jpa-shop');
  const url = Object.assign(new URL(env.databaseUrl), {
    username: role,
    password: randomBytes(8).toString('hex'),
  });
  const [create, ...grants] = sqlFromGuide('The least grants', 'connections')
    .replaceAll(/\bcloser\b/g, role)
    .replace('change-me', url.password)
    .split(';');
  const variables = { DATABASE_URL: url.href, TZ: 'America/Los_Angeles' };
  const rehearse = () =>
    env.cli(['serve', '--dry-run', '--once'], {
      config: readExample('jpa-shop/order-timeout.yml'),
      env: variables,
    });
  await env.sql(create);
  beforeGrants = await rehearse();
  await env.sql(grants.join(';'));
  catalogBefore = await shopCatalog(env);
  dryRun = await rehearse();
  shop = await serveExample(env, 'jpa-shop', variables);
});

test('without the grants, the service says what to grant', () => {
  expect(beforeGrants.code).not.toBe(0);
  expect(beforeGrants.stderr).toContain(`GRANT USAGE ON SCHEMA sales TO ${role};`);
});

test('a dry run names the orders that would close', () => {
  const logs = dryRun.stdout
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));

  expect(dryRun.code).toBe(0);
  expect(logs.filter(({ msg }) => msg === 'dry run: would fire')).toMatchObject([
    { rule: 'close-card', id: order(1) },
    { rule: 'close-transfer', id: order(2) },
  ]);
});

test('overdue orders return their stock, coupon and points once, though each message comes twice', async () => {
  await Promise.all([1, 2, 4, 5, 1, 2].map((n) => shop.wakeUp(`{"orderId": ${order(n)}}`)));
  await shop.settled();

  expect(await env.sql('SELECT status, version::int FROM sales.orders ORDER BY id')).toEqual([
    { status: 4, version: 1 },
    { status: 4, version: 1 },
    { status: 0, version: 0 },
    { status: 1, version: 0 },
    { status: 0, version: 0 },
  ]);
  expect(await shop.fired(order(1))).toEqual(['close-card']);
  expect(await shop.fired(order(2))).toEqual(['close-transfer']);
  expect(await shop.state('close-transfer', order(3))).toBe('waiting');
  expect(await env.sql('SELECT on_hand, locked FROM sales.stock ORDER BY warehouse')).toEqual([
    { on_hand: 20, locked: 2 },
    { on_hand: 10, locked: 4 },
  ]);
  expect(await env.sql('SELECT code FROM sales.coupon WHERE NOT used')).toEqual([{ code: 'SPRING' }]);
  expect(await env.sql('SELECT points FROM sales.member ORDER BY id')).toEqual([
    { points: 800 },
    { points: 0 },
  ]);
});

test("the guide's payment wins before the close and loses after it, and so does a versioned write", async () => {
  const pay = sqlFromGuide('Mark it paid');
  const [paid, closed] = [
    await place(11, 'CARD', '31 minutes'),
    await place(12, 'CARD', '30 minutes -1 second'),
  ];
  expect(await rowsChanged(pay, paid)).toBe(1);

  await Promise.all([paid, closed].map((orderId) => shop.wakeUp({ orderId }, '1s')));
  await shop.settled();

  expect([await shop.fired(paid), await shop.fired(closed)]).toEqual([[], ['close-card']]);
  expect(await rowsChanged(pay, closed)).toBe(0);
  const asHibernateWrites = 'UPDATE sales.orders SET status = 1, version = 1 WHERE id = $1 AND version = 0';
  expect(await rowsChanged(asHibernateWrites, closed)).toBe(0);
  const [{ at }] = await env.sql(
    `SELECT closed_at AT TIME ZONE 'Asia/Shanghai' AS at FROM sales.orders WHERE id = $1`,
    [closed],
  );
  expect(Math.abs(at - (await firingOf(env, closed, 'close-card')).fired_at)).toBeLessThan(60_000);
});

test('an order switched to bank transfer waits on, with no second message', async () => {
  const id = await place(13, 'CARD', '31 minutes');
  expect(await rowsChanged(sqlFromGuide('Later'), id)).toBe(1);

  await env.publish({ orderId: id });

  await eventually(async () => expect(await env.depth('order-timeout.wait.1d')).toBe(1));
  expect(await shop.fired(id)).toEqual([]);
});

test('the schema is unaltered, and the service has nothing to warn of', async () => {
  expect(await shopCatalog(env)).toEqual(catalogBefore);
  expect(shop.warnings()).toEqual([]);
});
