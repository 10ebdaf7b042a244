import type { Database } from '../database/database';
import type { HoldState } from '../database/generated/enums';
import { arrayValue, epochMs } from '../database/sql-text';
import { currentHold, eligible, named, PAUSED, unindexed, unmarked } from '../rules/conditions';
import { inRuleTransaction } from '../rules/rule-transaction';
import type { Rule } from '../rules/rule';

export interface Hold {
  state: HoldState;
  reason: string | null;
  attempts: number;
  untilMs: number | null;
}

/** Where a row stands with one rule. */
export interface RowView {
  id: string;
  /** `marked`: a rule without `set` has fired for this deadline. A row with no deadline is `ineligible`. */
  state: 'ineligible' | 'marked' | 'waiting' | 'due';
  dueAtMs: number | null;
  /** Only on a due row. */
  hold: Hold | null;
}

export interface Inspection {
  /** The database's clock. */
  nowMs: number;
  paused: boolean;
  /** By normalized id. An id with no row is absent. */
  rows: Map<string, RowView>;
}

/** Reads without locking, so it is advice: firing judges again. The ids must be normalized. */
export async function inspectRows(db: Database, rule: Rule, ids: string[]): Promise<Inspection> {
  const { deadline, id, table } = rule;
  const due = deadline.reachedBy('now()');
  const hold = currentHold(
    rule,
    `json_build_object('state', ot_hold.state, 'reason', ot_hold.reason, 'attempts', ot_hold.attempts,
                       'untilMs', ${epochMs('ot_hold.until')})`,
  );
  const text = `
    SELECT ${epochMs('clock_timestamp()')} AS "nowMs", ${PAUSED} AS paused, coalesce(json_agg(ot_view), '[]') AS rows
    FROM (SELECT ${id.textSql} AS id, ${deadline.dueMs} AS "dueAtMs",
            CASE WHEN NOT ${unindexed(eligible(rule))} OR ${deadline.dueMs} IS NULL THEN 'ineligible'
                 WHEN NOT ${unmarked(rule)} THEN 'marked' WHEN ${due} THEN 'due' ELSE 'waiting' END AS state,
            CASE WHEN ${eligible(rule)} AND ${due} THEN ${hold} END AS hold
          FROM ${table.sql} WHERE ${named(rule)}) ot_view`;
  type Row = Omit<Inspection, 'rows'> & { rows: RowView[] };
  const [result] = await inRuleTransaction(db, rule, (tx) => tx.rows<Row>(text, arrayValue(ids)));
  const { rows, ...clock } = result as Row;
  return { ...clock, rows: new Map(rows.map((row) => [id.normalize(row.id) ?? row.id, row])) };
}
