import { eventually } from '../support';
import type { AnyEnvironment } from './harness';

/** Fits the tables of `useTables` on every database. */
export const RULE = {
  table: 'orders',
  due: { column: 'created_at', after: '30m' },
  when: `status = 0 AND method = 'card'
         AND NOT EXISTS (SELECT 1 FROM payments p WHERE p.order_id = orders.id AND p.captured)`,
  set: 'status = 4',
  release: [
    {
      from: 'order_lines',
      order: 'order_id',
      quantity: 'qty',
      to: 'stock',
      match: { sku: 'sku_code' },
      subtract: 'locked',
      add: 'available',
    },
  ],
  event: 'order.closed',
};

const OVERDUE_SECONDS = 31 * 60;

const tablesSql = (env: AnyEnvironment) => `
  CREATE TABLE orders (
    id bigint PRIMARY KEY, status int NOT NULL DEFAULT 0, method varchar(20) NOT NULL DEFAULT 'card',
    note varchar(200), created_at ${env.instant} NOT NULL);
  CREATE INDEX orders_due ON orders (status, created_at);
  CREATE TABLE payments (order_id bigint PRIMARY KEY, captured boolean);
  CREATE TABLE order_lines (order_id bigint, sku_code varchar(64), qty int, PRIMARY KEY (order_id, sku_code));
  CREATE TABLE stock (
    sku varchar(64) PRIMARY KEY, locked int NOT NULL CHECK (locked >= 0), available int NOT NULL)`;

/** A shop's own tables, made in a `beforeAll`: orders, payments, order_lines and stock. */
export function useTables(env: AnyEnvironment) {
  beforeAll(() => env.sql(tablesSql(env)));
  let lastId = 1000;

  async function reserve(sku: string, quantity: number) {
    const onConflict = env.pick({ postgres: 'CONFLICT (sku) DO UPDATE SET', mysql: 'DUPLICATE KEY UPDATE' });
    await env.sql(`INSERT INTO stock VALUES ($1, $2, 0) ON ${onConflict} locked = stock.locked + $2`, [
      sku,
      quantity,
    ]);
  }

  return {
    /** An order that is `age` seconds old, overdue by default, with 2 units of a SKU named after it. */
    async order({ id = String(++lastId), age = OVERDUE_SECONDS, sku = `sku-${id}`, ...columns } = {}) {
      const values = { id, ...columns };
      const names = Object.keys(values);
      await reserve(sku, 2);
      await env.sql('INSERT INTO order_lines VALUES ($1, $2, 2)', [id, sku]);
      await env.sql(
        `INSERT INTO orders (created_at, ${names}) VALUES (${env.ago(age)}, ${names.map((_, index) => `$${index + 1}`)})`,
        Object.values(values),
      );
      return id;
    },

    /** The ids of many orders, each with 1 unit of the SKU. */
    async orders(count: number, { age = OVERDUE_SECONDS, sku = 'bulk' } = {}) {
      const first = lastId + 1;
      lastId += count;
      const numbers = env.numbers(first, count);
      await reserve(sku, count);
      await env.sql(`INSERT INTO order_lines SELECT n, $1, 1 FROM ${numbers}`, [sku]);
      await env.sql(`INSERT INTO orders (id, created_at) SELECT n, ${env.ago(age)} FROM ${numbers}`);
      return Array.from({ length: count }, (_, index) => String(first + index));
    },

    status: async (id: string) => (await env.sql('SELECT status FROM orders WHERE id = $1', [id]))[0].status,
    stock: async (sku: string) =>
      (await env.sql('SELECT locked, available FROM stock WHERE sku = $1', [sku]))[0],
  };
}

/** A row's history, oldest first, with its JSON parsed. */
export async function historyOf(env: AnyEnvironment, id: string) {
  const json = ['data', 'released', 'unmatched'];
  const asText = json.map(
    (name) => `CAST(${name} AS ${env.pick({ postgres: 'text', mysql: 'char' })}) AS ${name}`,
  );
  const rows = await env.sql(
    `SELECT id, event_id, rule, source, event, ${asText} FROM ${env.own('history')} WHERE row_id = $1 ORDER BY id`,
    [id],
  );
  return rows.map((row) => ({
    ...row,
    ...Object.fromEntries(json.map((name) => [name, JSON.parse(row[name])])),
  }));
}

/** Waits until the rule has fired for the row, and returns that history row. */
export function firingOf(env: AnyEnvironment, id: string, rule = 'close', timeoutMs?: number) {
  return eventually(async () => {
    const firing = (await historyOf(env, id)).find((row) => row.rule === rule);
    expect(firing).toBeDefined();
    return firing;
  }, timeoutMs);
}
