import { randomUUID } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import { quote } from '../../config/error';
import { arrayValue, epochMs } from '../../database/sql-text';
import { deadlineSql, remainingMs, type GivenDeadline } from '../schedule';
import { readOrder, type Order } from './read-order';
import { firstDelayMs } from './rules';
import { Refusal, type Item, type Shop } from './shop';
import { MOVES, moveStock, totalsBySku } from './stock';

export interface NewOrder {
  id?: string;
  items: Item[];
  deadline?: GivenDeadline;
}

/** Reserves the stock and starts the wait. The same order again changes nothing. */
export async function placeOrder(shop: Shop, request: NewOrder): Promise<{ order: Order; created: boolean }> {
  const { id = randomUUID(), items, deadline = { delayMs: shop.settings.timeoutMs } } = request;
  const expiresAt = deadlineSql(deadline, '$2');
  const times = await shop.engine.db.transaction(async (tx) => {
    const [inserted] = await tx.rows<Pick<Order, 'expiresAtMs' | 'nowMs'>>(
      `INSERT INTO ${tx.own.orders} (id, expires_at) VALUES ($1, ${expiresAt.sql}) ON CONFLICT DO NOTHING
       RETURNING ${epochMs('expires_at')} AS "expiresAtMs", ${epochMs('clock_timestamp()')} AS "nowMs"`,
      id,
      expiresAt.value,
    );
    if (!inserted) return undefined;
    const refusal = await moveStock(tx, items, MOVES.reserve);
    if (refusal) throw refusal;
    // Not through the model: Prisma takes so long to plan a thousand rows that the stock's locks could time out.
    await tx.run(
      `INSERT INTO ${tx.own.orderItems} (order_id, line, sku, quantity)
       SELECT $1, position - 1, sku, quantity
       FROM unnest($2::text[], $3::int[]) WITH ORDINALITY AS item(sku, quantity, position)`,
      id,
      arrayValue(items.map(({ sku }) => sku)),
      arrayValue(items.map(({ quantity }) => quantity)),
    );
    return inserted;
  });
  if (!times) return { order: await repeatOf(shop, id, items), created: false };
  shop.schedule({ id }, firstDelayMs(shop.settings, remainingMs(deadline, times.nowMs)));
  return {
    order: { id, status: 'pending', items, closedAtMs: null, cancelRequested: false, ...times },
    created: true,
  };
}

async function repeatOf(shop: Shop, id: string, items: Item[]): Promise<Order> {
  const order = await readOrder(shop, id);
  if (isDeepStrictEqual(totalsBySku(order.items), totalsBySku(items))) return order;
  throw new Refusal(
    'order_conflict',
    `The order ${quote(id)} exists with other items. Give a new order a new id.`,
  );
}
