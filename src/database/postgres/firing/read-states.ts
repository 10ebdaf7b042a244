import type { Database } from '../../database';
import type { StatesRead } from '../../firing-values';
import { eligible, holdOf, named, paused, unindexed, unmarked } from '../../rule/conditions';
import type { Rule } from '../../rule/rule';
import { inRuleTransaction } from '../../rule/rule-transaction';
import { arrayValue, epochMs } from '../../sql-text';

export async function readStates(db: Database, rule: Rule, ids: string[]): Promise<StatesRead> {
  const { deadline, id, table } = rule;
  const due = deadline.reachedBy('now()');
  const hold = holdOf(
    rule,
    `json_build_object('state', ot_hold.state, 'reason', ot_hold.reason, 'attempts', ot_hold.attempts,
                       'untilMs', ${epochMs('ot_hold.until')})`,
  );
  // Of two rows with one id, the last stands for both.
  const order = id.unique ? '' : `ORDER BY state = 'due', state = 'waiting'`;
  const text = `
    SELECT ${epochMs('clock_timestamp()')} AS "nowMs", ${paused(rule)} AS paused, coalesce(json_agg(ot_view ${order}), '[]') AS rows
    FROM (SELECT ${id.textSql} AS id, ${deadline.dueMs} AS "dueAtMs",
            CASE WHEN ${deadline.dueMs} IS NULL THEN 'ineligible' WHEN NOT ${unindexed(eligible(rule))} THEN 'ineligible'
                 WHEN NOT ${unmarked(rule)} THEN 'marked' WHEN ${due} THEN 'due' ELSE 'waiting' END AS state,
            CASE WHEN ${due} THEN CASE WHEN ${eligible(rule)} THEN ${hold} END END AS hold
          FROM ${table.sql} WHERE ${named(rule)}) ot_view`;
  const [result] = await inRuleTransaction(db, rule, (tx) => tx.rows<StatesRead>(text, arrayValue(ids)));
  return result as StatesRead;
}
