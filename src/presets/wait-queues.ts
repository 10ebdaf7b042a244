import { WaitQueues } from '../broker/wait-queues';
import type { Settings } from '../config/settings';
import { firstDelayMs } from './shop/rules';

/** The standard wait queues, and one for each timeout that the settings name. */
export function waitQueuesFor({ timeoutsMs, shop, rules }: Settings): WaitQueues {
  const ofShop = shop ? [shop.timeoutMs, firstDelayMs(shop, shop.timeoutMs)] : [];
  return new WaitQueues([...timeoutsMs, ...ofShop, ...rules.map((rule) => rule.due.offsetMs)]);
}
