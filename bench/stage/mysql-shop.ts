import type { Connection } from 'mariadb';

const OTHER_SKUS = 100;

/** The tables of a shop that was not written for the product. */
export const TABLES = `
  CREATE TABLE orders (
    id BIGINT PRIMARY KEY, status TINYINT NOT NULL DEFAULT 0, due_at DATETIME(3) NOT NULL, closed_at DATETIME(3),
    INDEX (status, due_at));
  CREATE TABLE order_lines (
    order_id BIGINT, line INT, sku VARCHAR(64) NOT NULL, quantity INT NOT NULL, PRIMARY KEY (order_id, line));
  CREATE TABLE stock (sku VARCHAR(64) PRIMARY KEY, reserved INT NOT NULL, available INT NOT NULL)`;

export const CLOSE = 'status = 4, closed_at = UTC_TIMESTAMP(3)';

export const RULE = {
  table: 'orders',
  due: { column: 'due_at', zone: 'UTC' },
  when: 'status = 0',
  set: CLOSE,
  release: [
    {
      from: 'order_lines',
      order: 'order_id',
      quantity: 'quantity',
      to: 'stock',
      match: { sku: 'sku' },
      subtract: 'reserved',
      add: 'available',
    },
  ],
};

/** Orders with one deadline and two lines each, one of them on a SKU that all share. */
export async function loadOrders(shop: Connection, count: number, dueAtMs: number): Promise<string[]> {
  const ids = Array.from({ length: count }, (_, index) => index + 1);
  await shop.query(
    `INSERT INTO orders (id, due_at) SELECT id, ? FROM JSON_TABLE(?, '$[*]' COLUMNS (id BIGINT PATH '$')) ids;
     INSERT INTO order_lines
       SELECT id, line, IF(line = 1, 'flash', CONCAT('sku-', id % ${OTHER_SKUS})), line
       FROM orders, (SELECT 1 AS line UNION SELECT 2) two ORDER BY id, line;
     INSERT INTO stock SELECT sku, sum(quantity), 0 FROM order_lines GROUP BY sku;
     ANALYZE TABLE orders, order_lines, stock`,
    [new Date(dueAtMs).toISOString().slice(0, -1), JSON.stringify(ids)],
  );
  return ids.map(String);
}

export async function countOf(shop: Connection, query: string): Promise<number> {
  const [row] = await shop.query<unknown[][]>({ sql: query, rowsAsArray: true });
  return Number(row?.[0]);
}

/** Throws unless all orders are closed, all stock is back, and each order has one history row that is not early. */
export async function checkOutcome(shop: Connection): Promise<void> {
  const faults = {
    'orders still open': 'orders WHERE status <> 4',
    'SKUs out of balance': `stock JOIN (SELECT sku, sum(quantity) AS sold FROM order_lines GROUP BY sku) sums USING (sku)
                            WHERE reserved <> 0 OR available <> sold`,
    'orders with a wrong history': `orders LEFT JOIN (
        SELECT CAST(row_id AS SIGNED) AS id, count(*) AS times, min(fired_at) AS fired_at
        FROM order_timeout_history WHERE released LIKE '%flash%' GROUP BY 1) firings USING (id)
      WHERE NOT coalesce(times = 1 AND fired_at >= due_at, false)`,
  };
  for (const [fault, rows] of Object.entries(faults)) {
    const count = await countOf(shop, `SELECT count(*) FROM ${rows}`);
    if (count > 0) throw new Error(`${count} ${fault}`);
  }
}
