import { readMessage } from '../broker/read-message';
import type { Delivery } from '../broker/subscription';
import type { WakeUp } from '../broker/wake-up';
import { quote } from '../config/error';
import { tableLabel, type Rule } from '../rules/rule';
import type { RuleSet } from '../rules/rule-set';

export interface Received {
  delivery: Delivery;
  wakeUp: WakeUp;
  /** The normalized id under each rule that the wake-up is for. */
  ids: Map<Rule, string>;
}

export interface Unreadable {
  delivery: Delivery;
  reason: string;
}

export interface WakeUps {
  wakeUps: Received[];
  unreadable: Unreadable[];
}

export function readWakeUps(deliveries: Delivery[], rules: RuleSet): WakeUps {
  const wakeUps: Received[] = [];
  const unreadable: Unreadable[] = [];
  for (const delivery of deliveries) {
    const result = readWakeUp(delivery, rules);
    if (typeof result === 'string') unreadable.push({ delivery, reason: result });
    else wakeUps.push(result);
  }
  return { wakeUps, unreadable };
}

/** The rows that these wake-ups name for one rule, each once. */
export function idsUnder(rule: Rule, wakeUps: Received[]): string[] {
  return [...new Set(wakeUps.flatMap(({ ids }) => ids.get(rule) ?? []))];
}

/** A string is the reason to park it. */
function readWakeUp(delivery: Delivery, rules: RuleSet): Received | string {
  const wakeUp = readMessage(delivery.body);
  if ('unreadable' in wakeUp) return wakeUp.unreadable;
  const candidates =
    wakeUp.rule === undefined ? rules.defaults : rules.all.filter(({ name }) => name === wakeUp.rule);
  const [first] = candidates;
  if (!first) return rules.explainUnknown(wakeUp.rule ?? '');
  const ids = new Map<Rule, string>();
  for (const rule of candidates) {
    const id = rule.id.normalize(wakeUp.id);
    if (id !== undefined) ids.set(rule, id);
  }
  if (ids.size > 0) return { delivery, wakeUp, ids };
  return `The id ${quote(wakeUp.id)} cannot belong to ${tableLabel(first.table)}.${first.id.name}. Send that column's value.`;
}
