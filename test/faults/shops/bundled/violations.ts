import type { Violations } from '../shop';
import { INITIAL_STOCK, type Order } from './order';
import type { Stored } from './stored';

export function findViolations(orders: Order[], stored: Stored): Violations {
  const where = (broken: (order: Order, stored: Stored) => boolean) =>
    orders.filter((order) => broken(order, stored)).map(({ id }) => id);
  return {
    'closed early': where(closedEarly),
    'paid and closed': where(paidAndClosed),
    'released twice': where(({ id }) => stored.historyOf(id).filter(({ released }) => released).length > 1),
    'never closed': where(({ id }) => stored.orders.get(id)?.status === 'pending'),
    'stock out of balance': unbalancedStock(orders, stored),
    'payment without an outcome': where(({ payments }) =>
      payments.some(({ id, outcome }) => outcome === undefined || stored.outcomes.get(id) !== outcome),
    ),
    'change without an event': where(lacksEvent),
    'order lost': where(({ id, placed }) => !placed || !stored.orders.has(id)),
    'ended without cause': where(endedWithoutCause),
  };
}

const isPaid = ({ payments }: Order) => payments.some(({ outcome }) => outcome === 'paid');

function closedEarly({ id, notBeforeMs }: Order, stored: Stored): boolean {
  const row = stored.orders.get(id);
  if (row?.status !== 'closed') return false;
  const commits = stored.historyOf(id).filter(({ event }) => event === 'order.closed');
  const deadlineMs = Math.max(notBeforeMs, row.expiresAt.getTime());
  return [row.closedAt, ...commits.map(({ committedAtMs }) => committedAtMs)].some(
    (at) => Number(at) < deadlineMs,
  );
}

function paidAndClosed(order: Order, stored: Stored): boolean {
  const released = stored.historyOf(order.id).some((entry) => entry.released && entry.event !== 'order.paid');
  return isPaid(order) && (released || stored.orders.get(order.id)?.status !== 'paid');
}

function endedWithoutCause(order: Order, stored: Stored): boolean {
  const status = stored.orders.get(order.id)?.status;
  const accepted = order.payments.filter(({ outcome }) => outcome === 'paid').length;
  return (status === 'paid' && accepted !== 1) || (status === 'cancelled' && !order.cancelRequested);
}

/** What was sold comes from the answers to the payments, not from the tables. */
function unbalancedStock(orders: Order[], stored: Stored): string[] {
  const unitsOf = (sku: string, among: Order[]) =>
    among
      .flatMap(({ items }) => items)
      .reduce((sum, item) => sum + (item.sku === sku ? item.quantity : 0), 0);
  const paid = orders.filter(isPaid);
  const pending = orders.filter(({ id }) => stored.orders.get(id)?.status === 'pending');
  return stored.stock.flatMap(({ sku, available, reserved }) => {
    const held = unitsOf(sku, pending);
    const left = INITIAL_STOCK - unitsOf(sku, paid) - held;
    const balanced = available === left && reserved === held;
    return balanced
      ? []
      : `${sku} has ${available} available and ${reserved} reserved, not ${left} and ${held}`;
  });
}

function lacksEvent({ id, payments }: Order, stored: Stored): boolean {
  const status = stored.orders.get(id)?.status ?? 'pending';
  const count = (type: string) => stored.historyOf(id).filter(({ event }) => event === type).length;
  const refunds = payments.filter(({ outcome }) => outcome === 'refund_requested').length;
  return (
    (status !== 'pending' && count(`order.${status}`) === 0) || count('order.refund_requested') < refunds
  );
}
