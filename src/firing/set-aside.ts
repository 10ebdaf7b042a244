import { arrayValue, epochMs, intervalMs } from '../database/sql-text';
import { named } from '../rules/conditions';
import type { Engine } from './engine';
import { inRuleTransaction } from '../rules/rule-transaction';
import type { Rule } from '../rules/rule';

/** The first back-off, which doubles with each attempt, and the longest. */
const BACK_OFF_MS = {
  failed: [1000, 300_000],
  locked: [250, 2000],
  unconfirmed: [1000, 60_000],
} as const;

type Setback = keyof typeof BACK_OFF_MS;

const MAX_REASON_LENGTH = 1000;

/**
 * Records why rows did not fire, which keeps them out of every batch until their back-off ends. Resolves to the
 * shortest back-off, or to nothing where no row was held.
 */
export async function holdRows(
  engine: Engine,
  rule: Rule,
  ids: string[],
  state: Setback,
  reason: string,
): Promise<number | undefined> {
  const { id, deadline, table } = rule;
  const [firstMs, longestMs] = BACK_OFF_MS[state];
  const earlier = 'CASE WHEN holds.due_value = excluded.due_value THEN holds.attempts ELSE 0 END';
  const held = await inRuleTransaction(engine.db, rule, (tx) =>
    tx.rows<{ waitMs: number }>(
      `INSERT INTO order_timeout.holds (rule, row_id, due_value, state, reason, attempts, until)
       SELECT $2, ${id.textSql}, ${deadline.value}, $3::order_timeout.hold_state, $4, 1, now() + ${intervalMs(firstMs)}
       FROM ${table.sql} WHERE ${named(rule)} AND ${deadline.dueMs} IS NOT NULL ORDER BY 2
       ON CONFLICT (rule, row_id) DO UPDATE
       SET due_value = excluded.due_value, state = excluded.state, reason = excluded.reason, updated_at = now(),
           attempts = ${earlier} + 1,
           until = now() + ${intervalMs(`least(${firstMs} * 2 ^ least(${earlier}, 20), ${longestMs})`)}
       WHERE holds.state <> 'skipped' OR holds.due_value <> excluded.due_value
       RETURNING ${epochMs('until - now()')} AS "waitMs"`,
      arrayValue(ids),
      rule.name,
      state,
      reason.replaceAll('\0', '').slice(0, MAX_REASON_LENGTH),
    ),
  );
  engine.observer.held(rule, ids, state, reason);
  return held.length > 0 ? Math.min(...held.map(({ waitMs }) => waitMs)) : undefined;
}
