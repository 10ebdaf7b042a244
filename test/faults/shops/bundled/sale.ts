import type { Database } from '../../stage/database';
import type { Order } from './order';

/** Writes many orders with one deadline in one statement, as an order service might. Safe to repeat. */
export async function insertSale(database: Database, orders: Order[], deadlineMs: number): Promise<void> {
  const lines = orders.flatMap(({ id, items }) => items.map((item, line) => ({ id, line, ...item })));
  await database.sql(
    `WITH placed AS (
       INSERT INTO order_timeout.orders (id, expires_at) SELECT unnest($1::text[]), $2
       ON CONFLICT DO NOTHING RETURNING id),
     items AS (
       INSERT INTO order_timeout.order_items (order_id, line, sku, quantity)
       SELECT id, line, sku, quantity
       FROM json_to_recordset($3) AS item(id text, line int, sku text, quantity int) JOIN placed USING (id)
       RETURNING sku, quantity)
     UPDATE order_timeout.stock SET available = available - total, reserved = reserved + total
     FROM (SELECT sku, sum(quantity) AS total FROM items GROUP BY sku) totals
     WHERE stock.sku = totals.sku
       AND stock.sku = ANY(ARRAY(SELECT sku FROM order_timeout.stock ORDER BY sku FOR NO KEY UPDATE))`,
    [orders.map(({ id }) => id), new Date(deadlineMs), JSON.stringify(lines)],
  );
  for (const order of orders) Object.assign(order, { placed: true, notBeforeMs: deadlineMs });
}
