import type { ShopSettings } from '../../config/settings';
import { ownTables, type OwnTables } from '../../database/own-tables';
import { intervalMs } from '../../database/sql-text';
import type { Action, Rule, RuleDefinition } from '../../database/rule/rule';

export const CLOSE_RULE = 'shop.close';

/** The bundled shop is these rules over its own tables. */
export function shopRules(
  { graceMs, remindBeforeMs, confirm, brake }: ShopSettings,
  own: OwnTables = ownTables(),
): RuleDefinition[] {
  const common = { table: own.orders, id: 'id', then: [], preset: {} };
  const close: RuleDefinition = {
    ...common,
    name: CLOSE_RULE,
    due: { column: 'expires_at', offsetMs: graceMs },
    when: `status = 'pending'`,
    set: `status = 'closed', closed_at = now()`,
    release: [
      {
        from: own.orderItems,
        order: 'order_id',
        quantity: 'quantity',
        to: own.stock,
        match: { sku: 'sku' },
        subtract: 'reserved',
        add: 'available',
      },
    ],
    event: 'order.closed',
    confirm,
    brake,
  };
  if (!remindBeforeMs) return [close];
  const remind: RuleDefinition = {
    ...common,
    name: 'shop.remind',
    due: { column: 'expires_at', offsetMs: -remindBeforeMs },
    // No reminder once it is too late to pay, nor where the whole timeout is shorter than the lead.
    when: `status = 'pending' AND expires_at > now() AND expires_at - ${intervalMs(remindBeforeMs)} > deadline_set_at`,
    release: [],
    event: 'order.payment_reminder',
  };
  return [close, remind];
}

/** A constraint forbids closing an order before its deadline, so closing one on request brings the deadline forward. */
export function closingEarly({ definition }: Rule): Action {
  const assignments = `${definition.set ?? ''}, expires_at = least(expires_at, date_trunc('milliseconds', now()))`;
  return { type: 'set', assignments };
}

/** How long until the earliest of these rules is due, for an order with this much time to pay. */
export function firstDelayMs({ graceMs, remindBeforeMs }: ShopSettings, remainingMs: number): number {
  return remindBeforeMs && remainingMs > remindBeforeMs
    ? remainingMs - remindBeforeMs
    : remainingMs + graceMs;
}
