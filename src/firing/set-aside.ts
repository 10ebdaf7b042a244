import { BACK_OFF_MS } from '../config/tuning';
import type { Database } from '../database/database';
import { classify } from '../database/errors';
import { arrayValue, intervalMs } from '../database/sql-text';
import { CONFIRMED_UNTIL, mayBeEligible, named, unindexed } from '../rules/conditions';
import type { Rule } from '../rules/rule';
import { inRuleTransaction } from '../rules/rule-transaction';
import { unjudged } from './despite-bad-rows';
import type { Engine } from './engine';
import type { Source } from './source';

const MAX_REASON_LENGTH = 1000;

export const ROW_IS_LOCKED = 'another transaction has locked the row';

export interface Setback {
  state: keyof typeof BACK_OFF_MS;
  /** By id. */
  reasons: Map<string, string>;
  /** What found the rows. History gives it as the source if a retry fires them. */
  source: Source;
  /** By id, in place of the state's own back-off. */
  waitsMs?: Record<string, number | undefined>;
}

export function sameReason(ids: string[], reason: string): Map<string, string> {
  return new Map(ids.map((id) => [id, reason]));
}

/**
 * Writes a hold for each row, which says why it did not fire and keeps it out of every batch. The retrier takes it
 * when its back-off ends. Resolves to how many of the rows were still there to hold.
 */
export async function setAside(engine: Engine, rule: Rule, setback: Setback): Promise<number> {
  const [firstReason] = setback.reasons.values();
  if (firstReason === undefined) return 0;
  const count = await writeHolds(engine.db, rule, setback).catch((error: unknown) => {
    // The SQL of the deadline is itself what raises.
    if (classify(error) !== 'row') throw error;
    return writeHolds(engine.db, unjudged(rule), setback);
  });
  if (count > 0) engine.observer.held(rule, [...setback.reasons.keys()], setback.state, firstReason);
  return count;
}

function writeHolds(
  db: Database,
  rule: Rule,
  { state, reasons, source, waitsMs = {} }: Setback,
): Promise<number> {
  const [firstReason = ''] = reasons.values();
  const { id, deadline, table, own } = rule;
  const [firstMs, longestMs] = BACK_OFF_MS[state];
  const sameDeadline = 'ot_hold.due_value = excluded.due_value';
  const earlier = `CASE WHEN ${sameDeadline} THEN ot_hold.attempts ELSE 0 END`;
  const wait = (idSql: string, usualMs: string | number): string =>
    intervalMs(`coalesce(($7::jsonb ->> ${idSql})::float8, ${usualMs})`);
  const ownReasons = [...reasons].filter(([, reason]) => reason !== firstReason);
  return inRuleTransaction(db, rule, (tx) =>
    tx.run(
      `INSERT INTO ${own.holds} AS ot_hold (rule, row_id, due_value, state, reason, source, attempts, until)
       SELECT ${id.unique ? '' : 'DISTINCT ON (2)'} $2, ${id.textSql}, ${deadline.value}, $3::${own.schema}.hold_state, coalesce($5::jsonb ->> ${id.textSql}, $4), $6,
              1, now() + ${wait(id.textSql, firstMs)}
       FROM ${table.sql} WHERE ${named(rule)} AND ${unindexed(mayBeEligible(rule))} AND ${deadline.dueMs} IS NOT NULL ORDER BY 2, 3
       ON CONFLICT (rule, row_id) DO UPDATE
       SET due_value = excluded.due_value, state = excluded.state, reason = excluded.reason, source = excluded.source,
           confirmed_until = CASE WHEN ${sameDeadline} THEN ${CONFIRMED_UNTIL} END, updated_at = now(), attempts = ${earlier} + 1,
           until = now() + ${wait('excluded.row_id', `least(${firstMs} * 2 ^ least(${earlier}, 20), ${longestMs})`)}
       WHERE ot_hold.state <> 'skipped' OR NOT ${sameDeadline}`,
      arrayValue([...reasons.keys()]),
      rule.name,
      state,
      storable(firstReason),
      JSON.stringify(Object.fromEntries(ownReasons.map(([id, reason]) => [id, storable(reason)]))),
      source,
      JSON.stringify(waitsMs),
    ),
  );
}

function storable(reason: string): string {
  return reason.slice(0, MAX_REASON_LENGTH).replace(/[\0\p{Surrogate}]/gu, '');
}
