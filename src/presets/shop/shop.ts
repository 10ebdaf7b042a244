import type { ShopSettings } from '../../config/settings';
import type { Engine } from '../../firing/engine';
import type { Rule } from '../../database/rule/rule';
import type { Schedule } from '../schedule';

/** What the bundled shop's operations need. */
export interface Shop {
  engine: Engine;
  settings: ShopSettings;
  closeRule: Rule;
  schedule: Schedule;
  /** Called after a commit that stored an event. */
  eventsStored(): void;
}

export interface Item {
  sku: string;
  quantity: number;
}

export type RefusalCode =
  | 'order_not_found'
  | 'unknown_sku'
  | 'insufficient_stock'
  | 'order_conflict'
  | 'order_not_pending'
  | 'order_paid'
  | 'payment_conflict';

/** A request that the shop's state does not allow. Throwing it rolls the transaction back. */
export class Refusal extends Error {
  constructor(
    readonly code: RefusalCode,
    message: string,
  ) {
    super(message);
  }
}
