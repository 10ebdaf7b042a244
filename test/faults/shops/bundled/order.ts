import type { Random } from '../../random';
import { TIMEOUTS_MS } from '../shop';

export const SKUS = Array.from({ length: 40 }, (_, index) => `sku-${index}`);
export const INITIAL_STOCK = 100_000_000;

export interface Action {
  kind: 'pay' | 'cancel' | 'extend';
  /** From the first deadline. */
  offsetMs: number;
}

/** What the workload planned for an order, and what it was told. The checker trusts nothing else. */
export interface Order {
  id: string;
  items: { sku: string; quantity: number }[];
  timeoutMs: number;
  actions: Action[];
  /** By the workload's own clock and arithmetic. Closing before this is early. */
  notBeforeMs: number;
  placed: boolean;
  cancelRequested: boolean;
  /** The outcome is unset until it has been answered. */
  payments: { id: string; outcome?: string }[];
}

export function planOrder(id: string, random: Random): Order {
  const items = Array.from({ length: random.between(1, 3) }, () => ({
    sku: random.pick(SKUS),
    quantity: random.between(1, 5),
  }));
  return {
    id,
    items,
    timeoutMs: random.pick(TIMEOUTS_MS),
    actions: planActions(random),
    notBeforeMs: Infinity,
    placed: false,
    cancelRequested: false,
    payments: [],
  };
}

function planActions(random: Random): Action[] {
  const nearDeadline = (kind: Action['kind']) => ({ kind, offsetMs: random.between(-250, 100) });
  const share = random.between(1, 100);
  if (share <= 50) return [];
  if (share <= 75) return [nearDeadline('pay')];
  if (share <= 78) return [nearDeadline('pay'), nearDeadline('pay')];
  if (share <= 81) return [nearDeadline('pay'), nearDeadline('cancel')];
  if (share <= 88) return [nearDeadline('cancel')];
  if (share <= 97) return [nearDeadline('extend')];
  return [nearDeadline('extend'), nearDeadline('pay')];
}
