import type { RowKey } from '../broker/message/read-key';
import { readMessage, type BadId, type MessageFormat } from '../broker/message/read-message';
import type { Delivery } from '../broker/subscription';
import { quote } from '../config/error';
import { WAKE_UP_BATCH } from '../config/tuning';
import { tableLabel, type Rule } from '../database/rule/rule';
import type { RuleSet } from '../rules/rule-set';

export interface NamedRow {
  /** As the message gives it. */
  id: string;
  /** The normalized id under each rule that the wake-up is for. */
  ids: Map<Rule, string>;
}

/** A message for one row. */
export interface Received extends NamedRow {
  delivery: Delivery;
  rule: string | undefined;
}

/** A message with `orderIds`. */
export interface ReceivedList {
  delivery: Delivery;
  rule: string | undefined;
  rows: NamedRow[];
  bad: BadId[];
}

export interface WakeUps {
  singles: Received[];
  lists: ReceivedList[];
  unreadable: { delivery: Delivery; reason: string }[];
  /** Of the singles and the lists together. */
  rows: NamedRow[];
}

/** Batches of under twice `WAKE_UP_BATCH` rows. A delivery is read only when its batch is asked for. */
export function* readWakeUps(deliveries: Delivery[], rules: RuleSet): Generator<WakeUps> {
  const format: MessageFormat = { paths: rules.idPaths, keysOf: (name) => rules.wokenBy(name).map(keyOf) };
  let batch = emptyBatch();
  for (const delivery of deliveries) {
    if (batch.rows.length >= WAKE_UP_BATCH) {
      yield batch;
      batch = emptyBatch();
    }
    const reason = addTo(batch, delivery, rules, format);
    if (reason !== undefined) batch.unreadable.push({ delivery, reason });
  }
  yield batch;
}

/** The ids that these rows have under one rule, each once. */
export function idsUnder(rule: Rule, rows: NamedRow[]): string[] {
  return [...new Set(rows.flatMap(({ ids }) => ids.get(rule) ?? []))];
}

function emptyBatch(): WakeUps {
  return { singles: [], lists: [], unreadable: [], rows: [] };
}

function keyOf({ id }: Rule): RowKey {
  return { columns: id.columns.map(({ name }) => name), accepts: (text) => id.normalize(text) !== undefined };
}

/** Returns the reason to park the delivery instead, if there is one. */
function addTo(
  batch: WakeUps,
  delivery: Delivery,
  rules: RuleSet,
  format: MessageFormat,
): string | undefined {
  const message = readMessage(delivery.body, format);
  if ('unreadable' in message) return message.unreadable;
  const { rule } = message;
  const woken = rules.wokenBy(rule);
  const [first] = woken;
  if (!first) return rules.explainUnknown(rule ?? '');

  if ('id' in message) {
    const received = { delivery, rule, id: message.id, ids: normalize(message.id, woken) };
    if (received.ids.size === 0) return explainImpossible(message.id, first);
    batch.singles.push(received);
    batch.rows.push(received);
    return undefined;
  }
  const list: ReceivedList = { delivery, rule, rows: [], bad: message.bad };
  for (const id of message.ids) {
    const ids = normalize(id, woken);
    if (ids.size > 0) list.rows.push({ id, ids });
    else list.bad.push({ json: JSON.stringify(id), reason: explainImpossible(id, first) });
  }
  batch.lists.push(list);
  batch.rows.push(...list.rows);
  return undefined;
}

function normalize(id: string, rules: readonly Rule[]): Map<Rule, string> {
  const ids = new Map<Rule, string>();
  for (const rule of rules) {
    const normal = rule.id.normalize(id);
    if (normal !== undefined) ids.set(rule, normal);
  }
  return ids;
}

function explainImpossible(id: string, rule: Rule): string {
  const remedy = rule.id.columns.length > 1 ? "those columns' values as an array" : "that column's value";
  return `The id ${quote(id)} cannot belong to ${tableLabel(rule.table)}.${rule.id.name}. Send ${remedy}.`;
}
