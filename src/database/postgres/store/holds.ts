import { BACK_OFF_MS, RETRY_BATCH, RETRY_CLAIM_MS } from '../../../config/tuning';
import type { Sql } from '../../database';
import { CONFIRMED_UNTIL, mayBeEligible, named, unindexed } from '../../rule/conditions';
import { isPostponement } from '../../rule/postponement';
import type { Rule } from '../../rule/rule';
import type { Source } from '../../rule/source';
import { arrayValue, epochMs, intervalMs } from '../../sql-text';
import type { NewHolds, Retries, RetryKind } from '../../store';
import { RETRY_KIND } from '../../store-sql';

export function writeHolds(
  tx: Sql,
  rule: Rule,
  { state, reasons, source, waitsMs = {} }: NewHolds,
): Promise<number> {
  const [firstReason = ''] = reasons.values();
  const { id, deadline, table, own } = rule;
  const [firstMs, longestMs] = BACK_OFF_MS[state];
  const sameDeadline = 'ot_hold.due_value = excluded.due_value';
  const earlier = `CASE WHEN ${sameDeadline} THEN ot_hold.attempts ELSE 0 END`;
  const wait = (idSql: string, usualMs: string | number): string =>
    intervalMs(`coalesce(($7::jsonb ->> ${idSql})::float8, ${usualMs})`);
  const ownReasons = [...reasons].filter(([, reason]) => reason !== firstReason);
  return tx.run(
    `INSERT INTO ${own.holds} AS ot_hold (rule, row_id, due_value, state, reason, source, attempts, until)
     SELECT ${id.unique ? '' : 'DISTINCT ON (2)'} $2, ${id.textSql}, ${deadline.value}, $3::${own.schema}.hold_state, coalesce($5::jsonb ->> ${id.textSql}, $4), $6,
            1, now() + ${wait(id.textSql, firstMs)}
     FROM ${table.sql} WHERE ${named(rule)} AND ${unindexed(mayBeEligible(rule))} AND ${deadline.dueMs} IS NOT NULL ORDER BY 2, 3
     ON CONFLICT (rule, row_id) DO UPDATE
     SET due_value = excluded.due_value, state = excluded.state, reason = excluded.reason, source = excluded.source,
         confirmed_until = CASE WHEN ${sameDeadline} THEN ${CONFIRMED_UNTIL} END, updated_at = now(), attempts = ${earlier} + 1,
         until = now() + ${wait('excluded.row_id', `least(${firstMs} * 2 ^ least(${earlier}, 20), ${longestMs})`)}
     WHERE (ot_hold.state <> 'skipped' OR NOT ${sameDeadline}) AND NOT ${isPostponement(rule.dialect, 'ot_hold')}`,
    arrayValue([...reasons.keys()]),
    rule.name,
    state,
    firstReason,
    JSON.stringify(Object.fromEntries(ownReasons)),
    source,
    JSON.stringify(waitsMs),
  );
}

export async function claimRetries(sql: Sql, { name, own }: Rule, kind: RetryKind): Promise<Retries[]> {
  const groups = await sql.rows<{ ids: string[]; source: Source; claimMs: number }>(
    `WITH claimed AS (
       UPDATE ${own.holds} SET until = date_trunc('milliseconds', now()) + ${intervalMs(RETRY_CLAIM_MS)},
         state = CASE WHEN state IN ('confirmed', 'skipped') THEN 'unconfirmed' ELSE state END
       WHERE rule = $1 AND row_id = ANY(ARRAY(
         SELECT row_id FROM ${own.holds} WHERE rule = $1 AND until <= now() AND ${RETRY_KIND} = $2
         ORDER BY attempts, until LIMIT ${RETRY_BATCH} FOR UPDATE SKIP LOCKED))
       RETURNING row_id, source, until)
     SELECT json_agg(row_id) AS ids, coalesce(source, 'sweep') AS source, ${epochMs('min(until)')} AS "claimMs"
     FROM claimed GROUP BY 2`,
    name,
    kind,
  );
  return groups.map(({ claimMs, ...group }) => ({ ...group, claim: new Date(claimMs) }));
}
