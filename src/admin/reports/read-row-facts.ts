import type { Database } from '../../database/database';
import { classify } from '../../database/errors';
import type { HoldState } from '../../database/generated/enums';
import {
  eligible,
  holdOf,
  named,
  paused,
  unindexed,
  unmarked,
  withinLookBack,
} from '../../database/rule/conditions';
import { FOREVER_MS, postponedUntilMs } from '../../database/rule/postponement';
import type { Rule } from '../../database/rule/rule';
import { despiteFailedRows } from '../../firing/despite-bad-rows';
import { queryRule } from './installation';
import type { ListedRow } from './list-schema';
import { parseRowData } from './row-data';

export interface RowFacts {
  /** As history spells it. */
  id: string;
  /** A postponement that has an end moves these two. */
  dueAtMs: number | null;
  overdueMs: number | null;
  postponedUntilMs: number | null;
  whenHolds: boolean;
  eligible: boolean;
  marked: boolean;
  swept: boolean;
  paused: boolean;
  data: ListedRow['data'];
  hold: { state: HoldState; reason: string | null; attempts: number; untilMs: number | null } | null;
}

/** Unlike `readRowStates`, it tells apart the reasons for being ineligible, and changes nothing. */
export async function readRowFacts(db: Database, rule: Rule, ids: string[]): Promise<RowFacts[]> {
  const normalized = ids.flatMap((id) => rule.id.normalize(id) ?? []);
  if (normalized.length === 0) return [];
  const read = (whole: Rule) => despiteFailedRows(whole, (asked) => selectFacts(db, asked, normalized));
  const rows = await read(rule).catch((error: unknown) => {
    // It may be `data` that the row has failed on.
    if (classify(error) === 'row' && rule.data && normalized.length === 1)
      return read({ ...rule, data: undefined });
    throw error;
  });
  return rows.map(({ id, ownDueMs, nowMs, postponedUntilMs, state, reason, attempts, untilMs, ...row }) => {
    const laterMs = postponedUntilMs !== null && postponedUntilMs < FOREVER_MS ? postponedUntilMs : -Infinity;
    const dueAtMs = ownDueMs === null ? null : Math.max(ownDueMs, laterMs);
    return {
      id,
      dueAtMs,
      overdueMs: dueAtMs === null ? null : nowMs - dueAtMs,
      postponedUntilMs,
      whenHolds: Boolean(row.whenHolds),
      eligible: Boolean(row.eligible),
      marked: Boolean(row.marked),
      swept: Boolean(row.swept),
      paused: Boolean(row.paused),
      data: parseRowData(row.data),
      hold: state === null ? null : { state, reason, attempts, untilMs },
    };
  });
}

/** MySQL gives a truth value as a number. */
type FactsRow = Pick<RowFacts, 'id' | 'postponedUntilMs'> &
  Record<'whenHolds' | 'eligible' | 'marked' | 'swept' | 'paused', unknown> &
  Omit<NonNullable<RowFacts['hold']>, 'state'> & {
    state: HoldState | null;
    ownDueMs: number | null;
    nowMs: number;
    data: string | null;
  };

function selectFacts(db: Database, rule: Rule, normalizedIds: string[]): Promise<FactsRow[]> {
  const {
    id,
    deadline,
    dialect: { text, number, epochMs, now },
  } = rule;
  return queryRule<FactsRow>(
    db,
    rule,
    `SELECT ${id.textSql} AS id, ${deadline.dueMs} AS "ownDueMs", ${epochMs(now)} AS "nowMs",
            ${postponedUntilMs(rule)} AS "postponedUntilMs", ${rule.data ?? text('NULL')} AS data,
            ${unindexed(rule.when)} AS "whenHolds", ${unindexed(eligible(rule))} AS eligible,
            NOT ${unmarked(rule)} AS marked, ${unindexed(withinLookBack(rule, true))} AS swept, ${paused(rule)} AS paused,
            ${holdOf(rule, text('ot_hold.state'))} AS state, ${holdOf(rule, 'ot_hold.reason')} AS reason,
            ${holdOf(rule, number('ot_hold.attempts'))} AS attempts, ${holdOf(rule, epochMs('ot_hold.until'))} AS "untilMs"
     FROM ${id.from} WHERE ${named(rule)}`,
    id.list(normalizedIds),
  );
}
