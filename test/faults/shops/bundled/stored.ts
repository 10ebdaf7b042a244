import type { Entry } from '../../check/history';
import type { Database } from '../../stage/database';

export interface StoredOrder {
  id: string;
  status: 'pending' | 'paid' | 'closed' | 'cancelled';
  expiresAt: Date;
  closedAt: Date | null;
}

/** Plain SQL only: a read over HTTP would close an overdue order, and hide that nothing else had. */
export async function readStored(database: Database, history: Entry[]) {
  const orders = await database.sql<StoredOrder>(
    'SELECT id, status, expires_at AS "expiresAt", closed_at AS "closedAt" FROM order_timeout.orders',
  );
  const payments = await database.sql<{ id: string; outcome: string }>(
    'SELECT id, outcome FROM order_timeout.payments',
  );
  const stock = await database.sql<{ sku: string; available: number; reserved: number }>(
    'SELECT sku, available::float8, reserved::float8 FROM order_timeout.stock',
  );
  const historyByOrder = new Map<string, Entry[]>();
  for (const entry of history)
    historyByOrder.set(entry.orderId, [...(historyByOrder.get(entry.orderId) ?? []), entry]);
  return {
    orders: new Map(orders.map((order) => [order.id, order])),
    outcomes: new Map(payments.map(({ id, outcome }) => [id, outcome])),
    historyOf: (orderId: string) => historyByOrder.get(orderId) ?? [],
    stock,
  };
}

export type Stored = Awaited<ReturnType<typeof readStored>>;
