import { quote } from '../../config/error';
import { applyRule } from '../../firing/apply-rule';
import type { Rule } from '../../database/rule/rule';
import { lockOrder, selectOrder, type Order } from './read-order';
import { Refusal, type Shop } from './shop';
import { lockItems } from './stock';

/** The closing rule with another status and event, and no deadline to wait for. */
export async function cancelOrder(shop: Shop, id: string): Promise<Order> {
  const { engine, closeRule } = shop;
  const rule: Rule = {
    ...closeRule,
    name: 'shop.cancel',
    action: { type: 'set', assignments: `status = 'cancelled', closed_at = now()` },
    definition: { ...closeRule.definition, event: 'order.cancelled' },
  };
  const order = await engine.db.transaction(async (tx) => {
    const { status, items } = await lockOrder(tx, id);
    if (status === 'paid')
      throw new Refusal('order_paid', `The order ${quote(id)} is paid, so it cannot be cancelled.`);
    if (status === 'closed')
      await tx.models.order.updateMany({ where: { id }, data: { cancelRequested: true } });
    // A buyer's request queues for its stock as a checkout does, where a firing would give way.
    if (status === 'pending') await lockItems(tx, items);
    const locked = new Map([[id, null]]);
    const budget = tx.backend.firing.lockBudget(tx, 0);
    await applyRule(tx, {
      rule,
      source: 'request',
      locked,
      verdict: rule.when,
      destinations: engine,
      budget,
    });
    return selectOrder(tx, id);
  });
  shop.eventsStored();
  return order;
}
