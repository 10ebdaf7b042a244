import type { Subscription } from '../broker/subscription';
import { contentOf, listContentOf, listContentsOf, type Content } from '../broker/wake-up';
import { quote } from '../config/error';
import type { Metrics } from '../observe/metrics';
import type { Rule } from '../database/rule/rule';
import type { Forwarder } from './forwarder';
import type { NamedRow, Received, ReceivedList } from './read-wake-ups';
import type { Checked } from './row-checker';

export interface Settling {
  from: Subscription;
  checked: Map<Rule, Checked>;
  forwarder: Forwarder;
  metrics: Metrics;
}

type Next =
  | { step: 'done' | 'deleted' | 'retry' }
  | { step: 'wait'; lookAtMs: number }
  | { step: 'park'; reason: string };

/** If the row has a deadline left, one new message goes out, timed for the earliest. */
export function settleSingle({ from, checked, forwarder, metrics }: Settling, received: Received): void {
  const { delivery } = received;
  const next = nextStep(received, checked);
  if (next.step === 'park') return forwarder.park(from, delivery, next.reason);
  if (next.step === 'retry') return forwarder.retryNotFound(from, delivery, quote(received.id));
  if (next.step === 'wait')
    return forwarder.waitAgain(from, delivery, () => contentOf(received), next.lookAtMs);
  from.acknowledge(delivery);
  metrics.wakeUps.inc({ outcome: next.step });
}

/** Rows that go the same way go on as one shorter list. The delivery is acknowledged once all those have gone. */
export function settleList({ from, checked, forwarder, metrics }: Settling, list: ReceivedList): void {
  // By wait queue, so that rows due tomorrow are not read again each time that another falls due today.
  const waiting = new Map<number | undefined, { ids: string[]; lookAtMs: number }>();
  const missing: string[] = [];
  const bad = [...list.bad];
  for (const row of list.rows) {
    const next = nextStep(row, checked);
    if (next.step === 'retry') missing.push(row.id);
    if (next.step === 'park') bad.push({ json: JSON.stringify(row.id), reason: next.reason });
    if (next.step !== 'wait') continue;
    const hopMs = forwarder.hopBefore(next.lookAtMs);
    const group = waiting.get(hopMs) ?? { ids: [], lookAtMs: Infinity };
    group.ids.push(row.id);
    group.lookAtMs = Math.min(group.lookAtMs, next.lookAtMs);
    waiting.set(hopMs, group);
  }

  // The functions below live until the broker confirms, so they must not keep the list's rows.
  const { delivery } = list;
  const partOf = ({ body }: Content) => from.partOf(delivery, body);
  for (const { ids, lookAtMs } of waiting.values()) {
    for (const content of listContentsOf(ids, list.rule)) {
      forwarder.waitAgain(from, partOf(content), () => content, lookAtMs);
    }
  }
  for (const content of listContentsOf(missing, list.rule)) {
    const more = missing.length > 1 ? `, or ${missing.length - 1} more of its list,` : '';
    forwarder.retryNotFound(from, partOf(content), quote(missing[0] ?? '') + more);
  }
  if (bad[0]) {
    const content = listContentOf(
      bad.map(({ json }) => json),
      list.rule,
    );
    const count = bad.length > 1 ? `${bad.length} ids of a list cannot be used. The first: ` : '';
    forwarder.park(from, partOf(content), count + bad[0].reason);
  }
  from.acknowledge(delivery);
  if (waiting.size + missing.length + bad.length === 0) metrics.wakeUps.inc({ outcome: 'done' });
}

export function nextStep({ id: given, ids }: NamedRow, byRule: Map<Rule, Checked>): Next {
  let lookAtMs: number | undefined;
  let refusal: string | undefined;
  let missingMeansDeleted = false;
  for (const [rule, id] of ids) {
    const checked = byRule.get(rule);
    // One rule's change can make the row eligible for another, as opening an auction does for ending it.
    const next = ids.size > 1 && checked?.fired.has(id) ? 0 : checked?.nextLookMs.get(id);
    if (next !== undefined) lookAtMs = Math.min(lookAtMs ?? next, next);
    refusal ??= checked?.refused.get(id);
    missingMeansDeleted ||= rule.definition.preset?.missingMeansDeleted ?? false;
  }
  if (lookAtMs !== undefined) return lookAtMs === Infinity ? { step: 'done' } : { step: 'wait', lookAtMs };
  if (refusal !== undefined)
    return { step: 'park', reason: `The database refuses the id ${quote(given)}: ${refusal}` };
  return { step: missingMeansDeleted ? 'deleted' : 'retry' };
}
