import { quote } from '../../config/error';
import { applyRule } from '../../firing/apply-rule';
import type { Rule } from '../../rules/rule';
import { lockOrder, selectOrder, type Order } from './read-order';
import { Refusal, type Shop } from './shop';

/** The closing rule with another status and event, and no deadline to wait for. */
export async function cancelOrder(shop: Shop, id: string): Promise<Order> {
  const { engine, closeRule } = shop;
  const rule: Rule = {
    ...closeRule,
    name: 'shop.cancel',
    set: `status = 'cancelled', closed_at = now()`,
    definition: { ...closeRule.definition, event: 'order.cancelled' },
  };
  const order = await engine.db.transaction(async (tx) => {
    const { status } = await lockOrder(tx, id);
    if (status === 'paid')
      throw new Refusal('order_paid', `The order ${quote(id)} is paid, so it cannot be cancelled.`);
    if (status === 'closed')
      await tx.models.order.updateMany({ where: { id }, data: { cancelRequested: true } });
    const locked = new Map([[id, null]]);
    await applyRule(tx, { rule, source: 'request', locked, verdict: rule.when, webhooks: engine.webhooks });
    return selectOrder(tx, id);
  });
  shop.eventsStored();
  return order;
}
