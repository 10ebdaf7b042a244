import { quote } from '../../config/error';
import type { Sql } from '../../database/database';
import type { OrderStatus } from '../../database/generated/enums';
import { epochMs } from '../../database/sql-text';
import { readPostponements } from '../../firing/postponements';
import { fireOnRead } from '../../firing/read-row';
import { Refusal, type Item, type Shop } from './shop';

export interface Order {
  id: string;
  status: OrderStatus;
  items: Item[];
  expiresAtMs: number | null;
  closedAtMs: number | null;
  cancelRequested: boolean;
  /** The database's clock. */
  nowMs: number;
}

/** The order, closed first if it is overdue: a countdown at zero never stands beside "pending" for long. */
export async function readOrder({ engine, settings, closeRule }: Shop, id: string): Promise<Order> {
  const order = await selectOrder(engine.db, id);
  const { status, expiresAtMs, nowMs } = order;
  if (status !== 'pending' || expiresAtMs === null) return order;
  // The buyer's countdown shows the time that support has added.
  const untilMs = (await readPostponements(engine.db, closeRule, [id])).get(id)?.untilMs;
  if (untilMs !== undefined)
    return { ...order, expiresAtMs: untilMs && Math.max(expiresAtMs, untilMs - settings.graceMs) };
  if (expiresAtMs + settings.graceMs > nowMs) return order;
  await fireOnRead(engine, closeRule, id);
  return selectOrder(engine.db, id);
}

/** Whoever holds this lock decides the order's fate; a firing takes the same one. */
export function lockOrder(tx: Sql, id: string): Promise<Order> {
  return selectOrder(tx, id, 'FOR UPDATE');
}

export async function selectOrder(sql: Sql, id: string, lock = ''): Promise<Order> {
  const [order] = await sql.rows<Order>(
    `SELECT id, status::text, cancel_requested AS "cancelRequested", ${epochMs('expires_at')} AS "expiresAtMs",
            ${epochMs('closed_at')} AS "closedAtMs", ${epochMs('clock_timestamp()')} AS "nowMs",
            (SELECT coalesce(json_agg(json_build_object('sku', sku, 'quantity', quantity) ORDER BY line), '[]')
             FROM ${sql.own.orderItems} WHERE order_id = orders.id) AS items
     FROM ${sql.own.orders} WHERE id = $1 ${lock}`,
    id,
  );
  if (!order) throw new Refusal('order_not_found', `There is no order ${quote(id)}.`);
  return order;
}
