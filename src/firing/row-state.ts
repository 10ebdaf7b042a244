import type { Database } from '../database/database';
import { classify, describeError } from '../database/errors';
import type { HoldState } from '../database/generated/enums';
import { arrayValue, epochMs } from '../database/sql-text';
import {
  eligible,
  holdOf,
  mayBeEligible,
  named,
  paused,
  unindexed,
  unmarked,
} from '../database/rule/conditions';
import type { Rule } from '../database/rule/rule';
import { inRuleTransaction } from '../database/rule/rule-transaction';
import { despiteFailedRows, sparingFailedRows } from './despite-bad-rows';
import type { Engine } from './engine';
import { findBadRows } from './find-bad-rows';
import { setAside } from './set-aside';
import type { Source } from './source';

export interface Hold {
  state: HoldState;
  reason: string | null;
  attempts: number;
  /** In the past where the row waits for the retrier. */
  untilMs: number | null;
}

/** Where a row stands with one rule. */
export interface RowState {
  id: string;
  /** `marked`: a rule without `set` has fired for this deadline. A row with no deadline is `ineligible`. */
  state: 'ineligible' | 'marked' | 'waiting' | 'due';
  dueAtMs: number | null;
  /** Only on a due row. */
  hold: Hold | null;
}

export interface RowStates {
  /** The database's clock. */
  nowMs: number;
  paused: boolean;
  /** By normalized id. An id with no row is absent. */
  rows: Map<string, RowState>;
  /** Why Postgres refuses the id itself, as it does one that the database's encoding lacks. */
  refused: Map<string, string>;
}

/** Reads without locking, so it is advice: firing judges again. Rows on which `when` raises are set aside as failed. */
export async function readRowStates(
  engine: Engine,
  rule: Rule,
  ids: string[],
  source: Source,
): Promise<RowStates> {
  const read = (some: string[]) => readRowStates(engine, rule, some, source);
  try {
    return await despiteFailedRows(rule, (asked) => selectRowStates(engine.db, asked, ids));
  } catch (error) {
    if (classify(error) !== 'row' || ids.length === 0) throw error;
    const bad = await findBadRows(engine.db, rule, ids, 'judge');
    const reasons = new Map(bad.map(({ id, message }) => [id, message]));
    await setAside(engine, rule, { state: 'failed', reasons, source });
    const others = ids.filter((id) => !reasons.has(id));
    if (bad.length > 0) {
      const spared = sparingFailedRows({ ...rule, when: mayBeEligible(rule) });
      return merge(await read(others), await selectRowStates(engine.db, spared, [...reasons.keys()]));
    }
    if (ids.length === 1)
      return { ...(await read([])), refused: new Map([[ids[0] ?? '', describeError(error)]]) };
    const half = Math.ceil(ids.length / 2);
    return merge(await read(ids.slice(0, half)), await read(ids.slice(half)));
  }
}

function merge(first: RowStates, second: RowStates): RowStates {
  return {
    ...second,
    rows: new Map([...first.rows, ...second.rows]),
    refused: new Map([...first.refused, ...second.refused]),
  };
}

async function selectRowStates(db: Database, rule: Rule, ids: string[]): Promise<RowStates> {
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
  type Row = Pick<RowStates, 'nowMs' | 'paused'> & { rows: RowState[] };
  const [result] = await inRuleTransaction(db, rule, (tx) => tx.rows<Row>(text, arrayValue(ids)));
  const { rows, ...clock } = result as Row;
  return {
    ...clock,
    rows: new Map(rows.map((row) => [id.normalize(row.id) ?? row.id, row])),
    refused: new Map(),
  };
}
