import type { Subscription } from '../broker/subscription';
import { BATCH_SIZE } from '../firing/fire';
import type { Rule } from '../rules/rule';
import type { RuleSet } from '../rules/rule-set';
import type { Lookout } from './lookout';
import { idsUnder, readWakeUps, type Visit, type WakeUps } from './read-wake-ups';

/** How long wake-ups may gather while their rows are being fired from the index anyway. */
const GATHER_MS = 200;

/**
 * The next batch of wake-ups, each told to its rule's lookout as it arrives. Empty once the subscription has ended.
 * A batch is whatever has arrived, unless all of it is for busy rules: one read then settles many more.
 */
export async function takeWakeUps(
  from: Subscription,
  rules: RuleSet,
  lookouts: Map<Rule, Lookout>,
): Promise<WakeUps> {
  const batch: WakeUps = { visits: [], unreadable: [] };
  const canWait = ({ ids }: Visit): boolean => [...ids.keys()].every((rule) => lookouts.get(rule)?.busy);
  let deliveries = await from.take(BATCH_SIZE);
  const untilMs = performance.now() + GATHER_MS;
  while (deliveries.length > 0) {
    const { visits, unreadable } = readWakeUps(deliveries, rules);
    batch.visits.push(...visits);
    batch.unreadable.push(...unreadable);
    // Also where none is due: after a burst, the wake-ups of due rows are stuck behind stale ones like these.
    for (const [rule, lookout] of lookouts) {
      const ids = idsUnder(rule, visits);
      if (ids.length > 0) lookout.notice(ids);
    }
    const room = BATCH_SIZE - batch.visits.length;
    const waitMs = untilMs - performance.now();
    if (room === 0 || waitMs <= 0 || unreadable.length > 0 || !visits.every(canWait)) break;
    deliveries = await from.take(room, waitMs);
  }
  return batch;
}
