import type { Environment } from './environment';

/** A shop's own schema, as the rule below expects it. */
export const OWN_TABLES = `
  CREATE SCHEMA sales;
  CREATE TABLE sales.orders (
    id bigint PRIMARY KEY, status int NOT NULL DEFAULT 0, method text NOT NULL DEFAULT 'card',
    gift_card_covers boolean NOT NULL DEFAULT false, note text, created_at timestamptz NOT NULL DEFAULT now());
  CREATE INDEX ON sales.orders (created_at) WHERE status = 0;
  CREATE TABLE sales.payments (order_id bigint, captured boolean);
  CREATE INDEX ON sales.payments (order_id);
  CREATE TABLE sales.lines (order_id bigint, sku_code text, warehouse_id int, qty int);
  CREATE INDEX ON sales.lines (order_id);
  CREATE TABLE sales.stock (
    sku text, warehouse int, locked int NOT NULL CHECK (locked >= 0), available int NOT NULL,
    version int NOT NULL DEFAULT 0, UNIQUE (sku, warehouse));`;

export const OWN_RULE = {
  table: 'sales.orders',
  due: { column: 'created_at', after: '30m' },
  when: `status = 0 AND method = 'card' AND NOT gift_card_covers
         AND NOT EXISTS (SELECT FROM sales.payments p WHERE p.order_id = orders.id AND p.captured)`,
  set: 'status = 4',
  release: [
    {
      from: 'sales.lines',
      order: 'order_id',
      quantity: 'qty',
      to: 'sales.stock',
      match: { warehouse: 'warehouse_id', sku: 'sku_code' },
      subtract: 'locked',
      add: 'available',
      set: 'version = version + 1',
    },
  ],
  event: 'order.closed',
};

/** SQL for many overdue orders in `OWN_TABLES`, each holding one unit of the SKU `bulk`. */
export const bulkOrders = (first: number, count: number, note = 'NULL') => `
  INSERT INTO sales.stock VALUES ('bulk', 1, ${count}, 0) ON CONFLICT (sku, warehouse) DO UPDATE SET locked = stock.locked + ${count};
  INSERT INTO sales.lines SELECT id, 'bulk', 1, 1 FROM generate_series(${first}, ${first + count - 1}) id;
  INSERT INTO sales.orders (id, created_at, note)
  SELECT id, now() - interval '31 minutes', ${note} FROM generate_series(${first}, ${first + count - 1}) id`;

/** Works on `OWN_TABLES`. Each order holds 2 units of a SKU named after it, unless given another. */
export function ownTables(env: Environment) {
  let lastId = 1000;
  return {
    async order({
      id = String(++lastId),
      age = '31 minutes',
      sku = `sku-${id}`,
      ...columns
    }: Record<string, unknown> = {}) {
      const names = Object.keys(columns);
      await env.sql(
        `WITH line AS (INSERT INTO sales.lines VALUES ($1, $3, 1, 2)),
         stock AS (INSERT INTO sales.stock VALUES ($3, 1, 2, 0) ON CONFLICT (sku, warehouse) DO UPDATE SET locked = stock.locked + 2)
         INSERT INTO sales.orders (${['id', 'created_at', ...names]})
         VALUES (${['$1', 'now() - $2::interval', ...names.map((_, index) => `$${index + 4}`)]})`,
        [id, age, sku, ...Object.values(columns)],
      );
      return id as string;
    },
    status: async (id: string) =>
      (await env.sql('SELECT status FROM sales.orders WHERE id = $1', [id]))[0].status,
    stock: (sku: string) =>
      env.sql('SELECT locked, available FROM sales.stock WHERE sku = $1 ORDER BY warehouse', [sku]),
  };
}
