// A shop's own tables after some years: wide rows, several indexes, many old orders, and coupons.
import type { Pool } from 'pg';
import { createDatabase, queryOnce } from '../../scripts/servers';
import { selectNumber } from './observe';
import { OTHER_SKUS, SHARED_SKU, throwOnFaults, UNITS } from './orders';
import type { Servers } from './servers';
import type { Shop } from './stage';

/** One order in this many uses a coupon. */
const COUPON_EVERY = 5;
const COUPON_STEP = 'UPDATE sales.coupons SET used = false WHERE order_id IN ($ids)';

const TABLES = `
  CREATE SCHEMA sales;
  CREATE TABLE sales.orders (
    id bigint NOT NULL, status text NOT NULL, expires_at timestamptz NOT NULL, closed_at timestamptz,
    created_at timestamptz NOT NULL, order_no bigint NOT NULL, customer_id bigint NOT NULL,
    shop_id int DEFAULT 7, channel text DEFAULT 'mobile-app', currency text DEFAULT 'EUR', locale text DEFAULT 'en-GB',
    subtotal numeric DEFAULT 119.80, discount numeric DEFAULT 10, shipping numeric DEFAULT 4.90,
    tax numeric DEFAULT 19.12, total numeric DEFAULT 114.70, payment_method text DEFAULT 'card',
    recipient text DEFAULT repeat('r', 20), phone text DEFAULT repeat('0', 13), email text DEFAULT repeat('e', 28),
    street text DEFAULT repeat('s', 40), city text DEFAULT repeat('c', 12), postcode text DEFAULT '00000',
    country text DEFAULT 'NL', note text DEFAULT repeat('n', 40), user_agent text DEFAULT repeat('u', 60),
    attributes jsonb DEFAULT '{"campaign": "winter", "gift": false}', version int DEFAULT 1);
  CREATE TABLE sales.order_items (order_id bigint, line int, sku text NOT NULL, quantity int NOT NULL);
  CREATE TABLE sales.coupons (order_id bigint, used boolean NOT NULL);
  CREATE TABLE sales.stock (sku text PRIMARY KEY, available bigint NOT NULL, reserved bigint NOT NULL)`;

const INDEXES = `
  SET LOCAL maintenance_work_mem = '512MB';
  ALTER TABLE sales.orders ADD PRIMARY KEY (id), ADD UNIQUE (order_no);
  CREATE INDEX ON sales.orders (customer_id);
  CREATE INDEX ON sales.orders (created_at);
  CREATE INDEX ON sales.orders (expires_at) WHERE status = 'pending';
  ALTER TABLE sales.order_items ADD PRIMARY KEY (order_id, line);
  ALTER TABLE sales.coupons ADD PRIMARY KEY (order_id)`;

const RULE = {
  table: 'sales.orders',
  due: 'expires_at',
  when: `status = 'pending'`,
  set: `status = 'closed', closed_at = now()`,
  release: [
    {
      from: 'sales.order_items',
      order: 'order_id',
      quantity: 'quantity',
      to: 'sales.stock',
      match: { sku: 'sku' },
      subtract: 'reserved',
      add: 'available',
    },
  ],
  then: [COUPON_STEP],
  event: 'order.closed',
};

/** The orders from `first` to `last`, each with two lines. `status` and `due` are SQL over the id, `n`. */
function inserting(first: number, last: number, status: string, due: string): string {
  const ids = `generate_series(${first}::bigint, ${last}) n`;
  return `
    SET LOCAL jit = off;
    INSERT INTO sales.orders (id, status, expires_at, created_at, order_no, customer_id)
    SELECT n, ${status}, ${due}, ${due} - interval '30 minutes', 1000000000 + n, n * 7919 % 400009 FROM ${ids};
    INSERT INTO sales.order_items
    SELECT n, line, sku, line FROM ${ids},
      LATERAL (VALUES (1, '${SHARED_SKU}'), (2, 'sku-' || n % ${OTHER_SKUS})) AS item (line, sku);
    INSERT INTO sales.coupons SELECT n, true FROM ${ids} WHERE n % ${COUPON_EVERY} = 0`;
}

/** Loads the old orders once. Each run adds its burst, which is deleted before the next. */
export async function withWideShop(servers: Servers, oldOrders: number, work: (shop: Shop) => Promise<void>) {
  const database = await createDatabase(servers.postgres.url);
  const sql = (text: string) => queryOnce(database.url, text);
  try {
    console.error(`Loading ${oldOrders.toLocaleString('en')} old orders`);
    const status = `CASE WHEN n % 10 < 7 THEN 'paid' ELSE 'closed' END`;
    const due = `to_timestamp(${Math.floor(Date.now() / 1000)} - (${oldOrders} - n) * 30)`;
    await sql(`${TABLES}; ${inserting(1, oldOrders, status, due)}; ${INDEXES}`);
    await work({
      tables: { schema: 'sales', idType: 'bigint', couponStep: COUPON_STEP },
      settings: `rules: ${JSON.stringify({ close: RULE })}`,
      setUp: { loadMsPerOrder: 0.06, settleMs: 1000 + oldOrders / 400 },
      async open() {
        await sql(`
          DROP SCHEMA IF EXISTS order_timeout, graphile_worker, pgboss CASCADE;
          DELETE FROM sales.orders WHERE id > ${oldOrders};
          DELETE FROM sales.order_items WHERE order_id > ${oldOrders};
          DELETE FROM sales.coupons WHERE order_id > ${oldOrders};
          TRUNCATE sales.stock`);
        await sql('VACUUM (INDEX_CLEANUP on)');
        await sql('CHECKPOINT');
        return { url: database.url, drop: () => Promise.resolve() };
      },
      async createStock(pool) {
        await pool.query(`
          INSERT INTO sales.stock SELECT '${SHARED_SKU}', ${UNITS}, 0
          UNION ALL SELECT 'sku-' || n, ${UNITS}, 0 FROM generate_series(0, ${OTHER_SKUS - 1}) n`);
      },
      async loadOrders(pool, count, dueAtMs) {
        const last = await selectNumber(pool, 'SELECT max(id) FROM sales.orders');
        await pool.query(`
          ${inserting(last + 1, last + count, `'pending'`, `to_timestamp(${dueAtMs} / 1000.0)`)};
          UPDATE sales.stock SET available = available - total, reserved = reserved + total
          FROM (SELECT sku, sum(quantity) AS total FROM sales.order_items WHERE order_id > ${last} GROUP BY sku) sums
          WHERE stock.sku = sums.sku`);
        return Array.from({ length: count }, (_, index) => String(last + 1 + index));
      },
      checkOutcome: (pool) => checkOutcome(pool, oldOrders),
    });
  } finally {
    await database.drop();
  }
}

function checkOutcome(pool: Pool, oldOrders: number): Promise<void> {
  return throwOnFaults(
    pool,
    `WITH burst AS (SELECT id, status = 'closed' AS closed, expires_at FROM sales.orders WHERE id > ${oldOrders}),
     held AS (
       SELECT sku, sum(quantity) AS quantity FROM sales.order_items JOIN burst ON id = order_id
       WHERE order_id > ${oldOrders} AND NOT closed GROUP BY sku),
     firings AS (SELECT row_id::bigint AS id, count(*) AS times, min(fired_at) AS fired_at FROM history GROUP BY 1)
     SELECT
       (SELECT count(*)::int FROM sales.stock LEFT JOIN held USING (sku)
        WHERE reserved <> coalesce(quantity, 0) OR available + reserved <> ${UNITS}) AS "SKUs out of balance",
       (SELECT count(*)::int FROM sales.coupons JOIN burst ON id = order_id WHERE used = closed) AS "wrong coupons",
       count(*) FILTER (WHERE coalesce(times, 0) <> coalesce(closed, false)::int)::int AS "orders with a wrong history",
       count(*) FILTER (WHERE fired_at < expires_at)::int AS "orders closed early"
     FROM burst FULL JOIN firings USING (id)`,
  );
}
