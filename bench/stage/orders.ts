import type { Pool } from 'pg';

export const SHARED_SKU = 'flash';
export const OTHER_SKUS = 100;
export const UNITS = 1_000_000_000;

export interface Order {
  id: string;
  dueAtMs: number;
  /** Absent where the deadline is not a timeout from now. */
  timeoutMs?: number;
}

export function orderId(series: string, number: number): string {
  return `${series}-${String(number).padStart(8, '0')}`;
}

export async function createStock(pool: Pool): Promise<void> {
  await pool.query(
    `INSERT INTO stock (sku, available)
     SELECT '${SHARED_SKU}', ${UNITS} UNION ALL SELECT 'sku-' || n, ${UNITS} FROM generate_series(0, ${OTHER_SKUS - 1}) n`,
  );
}

/** Places the rows of `wanted (id, expires_at)`: two lines each, one on the shared SKU, stock locked in key order. */
function placing(wanted: string): string {
  return `
    WITH placed AS (INSERT INTO orders (id, expires_at) ${wanted} RETURNING id),
    lines AS (
      INSERT INTO order_items (order_id, line, sku, quantity)
      SELECT id, line, sku, line FROM placed,
        LATERAL (VALUES (1, '${SHARED_SKU}'), (2, 'sku-' || right(id, 8)::int % ${OTHER_SKUS})) AS item (line, sku)
      RETURNING sku, quantity),
    totals AS (
      SELECT sku, quantity FROM (SELECT sku, sum(quantity) AS quantity FROM lines GROUP BY sku) sums
      JOIN stock USING (sku) ORDER BY sku FOR NO KEY UPDATE OF stock)
    UPDATE stock SET available = available - quantity, reserved = reserved + quantity
    FROM totals WHERE stock.sku = totals.sku`;
}

export async function placeOrders(pool: Pool, orders: Order[]): Promise<void> {
  await pool.query({
    name: 'place',
    text: placing(
      'SELECT id, to_timestamp(due / 1000) FROM unnest($1::text[], $2::float8[]) AS wanted (id, due)',
    ),
    values: [orders.map(({ id }) => id), orders.map(({ dueAtMs }) => dueAtMs)],
  });
}

/** Places many orders with one deadline. For speed alone, their foreign keys go unchecked. */
export async function loadOrders(
  pool: Pool,
  series: string,
  count: number,
  dueAtMs: number,
): Promise<string[]> {
  const wanted = `SELECT '${series}-' || lpad(n::text, 8, '0'), to_timestamp(${dueAtMs} / 1000.0)
                  FROM generate_series(0, ${count - 1}) n`;
  await pool.query(`SET LOCAL session_replication_role = replica; SET LOCAL jit = off; ${placing(wanted)}`);
  return Array.from({ length: count }, (_, number) => orderId(series, number));
}

export async function moveDeadlines(pool: Pool, orders: Order[]): Promise<void> {
  await pool.query(
    `UPDATE orders SET expires_at = to_timestamp(($2::float8[])[array_position($1::text[], id)] / 1000)
     WHERE id = ANY($1::text[])`,
    [orders.map(({ id }) => id), orders.map(({ dueAtMs }) => dueAtMs)],
  );
}

export async function payOrders(pool: Pool, ids: string[]): Promise<void> {
  await pool.query(`UPDATE orders SET status = 'paid' WHERE id = ANY($1) AND coalesce(status = 'pending')`, [
    ids,
  ]);
}

/** Throws unless the stock balances, and each closed order, and no other, has one history row that is not early. */
export function checkOutcome(pool: Pool): Promise<void> {
  return throwOnFaults(
    pool,
    `
    WITH held AS (
      SELECT sku, sum(quantity) AS quantity FROM order_items JOIN orders ON id = order_id
      WHERE status <> 'closed' GROUP BY sku),
    firings AS (SELECT row_id AS id, count(*) AS times, min(fired_at) AS fired_at FROM history GROUP BY row_id)
    SELECT
      (SELECT count(*)::int FROM stock LEFT JOIN held USING (sku)
       WHERE reserved <> coalesce(quantity, 0) OR available + reserved <> ${UNITS}) AS "SKUs out of balance",
      count(*) FILTER (WHERE coalesce(times, 0) <> (status = 'closed')::int)::int AS "orders with a wrong history",
      count(*) FILTER (WHERE fired_at < expires_at)::int AS "orders closed early"
    FROM orders LEFT JOIN firings USING (id)`,
  );
}

/** Each column of the query counts one kind of fault. */
export async function throwOnFaults(pool: Pool, query: string): Promise<void> {
  const { rows } = await pool.query<Record<string, number>>(query);
  const faults = Object.entries(rows[0] ?? {}).filter(([, count]) => count > 0);
  if (faults.length > 0) throw new Error(faults.map(([fault, count]) => `${count} ${fault}`).join(', '));
}
