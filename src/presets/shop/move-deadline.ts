import { quote } from '../../config/error';
import { deadlineSql, needsWakeUp, remainingMs, type GivenDeadline } from '../schedule';
import { lockOrder, readOrder, selectOrder, type Order } from './read-order';
import { firstDelayMs } from './rules';
import { Refusal, type Shop } from './shop';

/** `null` clears the deadline. */
export async function moveDeadline(shop: Shop, id: string, deadline: GivenDeadline | null): Promise<Order> {
  // An overdue order is closed, whether or not its wake-up has arrived yet.
  await readOrder(shop, id);
  const expiresAt = deadline ? deadlineSql(deadline, '$2') : { sql: '$2::timestamptz', value: null };
  const { before, after } = await shop.engine.db.transaction(async (tx) => {
    const before = await lockOrder(tx, id);
    if (before.status !== 'pending') {
      throw new Refusal(
        'order_not_pending',
        `The order ${quote(id)} is ${before.status}, so it has no deadline to move.`,
      );
    }
    await tx.run(
      `UPDATE ${tx.own.orders} SET expires_at = ${expiresAt.sql}, deadline_set_at = now() WHERE id = $1`,
      id,
      expiresAt.value,
    );
    return { before, after: await selectOrder(tx, id) };
  });
  const dueMs = ({ expiresAtMs }: Order): number => (expiresAtMs ?? Infinity) + shop.settings.graceMs;
  if (deadline && needsWakeUp(dueMs(before), dueMs(after), after.nowMs)) {
    shop.schedule({ id }, firstDelayMs(shop.settings, remainingMs(deadline, after.nowMs)));
  }
  return after;
}
