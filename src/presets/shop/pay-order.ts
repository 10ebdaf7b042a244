import { quote } from '../../config/error';
import type { Transaction } from '../../database/database';
import type { PaymentOutcome } from '../../database/generated/enums';
import { writeHistory } from '../../firing/write-history';
import { lockOrder, type Order } from './read-order';
import { Refusal, type Shop } from './shop';
import { MOVES, moveStock } from './stock';

/** A payment that gives up on a locked stock row lets go of its order, which may then close. */
const LOCK_TIMEOUT_MS = 25_000;

/** Stores exactly one outcome for the payment. A pending order takes it even past its deadline. */
export async function payOrder(shop: Shop, orderId: string, paymentId: string): Promise<PaymentOutcome> {
  const outcome = await shop.engine.db.transaction(
    async (tx) => {
      const order = await lockOrder(tx, orderId);
      const known = await tx.models.payment.findUnique({ where: { id: paymentId } });
      if (known?.orderId === orderId) return known.outcome;
      const outcome = await settle(shop, tx, order);
      const { count } = await tx.models.payment.createMany({
        data: { id: paymentId, orderId, outcome },
        skipDuplicates: true,
      });
      if (count === 0) {
        throw new Refusal(
          'payment_conflict',
          `The payment ${quote(paymentId)} was reported for another order.`,
        );
      }
      const event = outcome === 'refund_requested' ? 'order.refund_requested' : 'order.paid';
      await writeHistory(tx, shop.engine, { rule: 'shop.pay', source: 'request' }, [
        { id: orderId, event, data: JSON.stringify({ paymentId, outcome }) },
      ]);
      return outcome;
    },
    { lockTimeoutMs: LOCK_TIMEOUT_MS },
  );
  shop.eventsStored();
  return outcome;
}

async function settle({ settings }: Shop, tx: Transaction, order: Order): Promise<PaymentOutcome> {
  const pending = order.status === 'pending';
  const revivable = order.status === 'closed' && settings.latePayment === 'revive' && !order.cancelRequested;
  if (!pending && !revivable) return 'refund_requested';
  const shortage = await moveStock(tx, order.items, pending ? MOVES.sellReserved : MOVES.sellAvailable);
  if (shortage) return 'refund_requested';
  await tx.models.order.updateMany({ where: { id: order.id }, data: { status: 'paid', closedAt: null } });
  return pending ? 'paid' : 'revived';
}
