import type { Database } from '../../database/database';
import { epochMs } from '../../database/sql-text';
import { currentHold, overdue, unmarked, withinLookBack } from '../../database/rule/conditions';
import { despiteFailedRows } from '../../firing/despite-bad-rows';
import { holdIsLive } from '../../firing/prune';
import { describeSlowThen } from '../../firing/slow-then';
import type { Rule } from '../../database/rule/rule';
import { queryRule, ruleFailure, type Installation } from './installation';
import { COUNT_LIMIT, HELD_STATES, type RuleStatus } from './status-schema';

const LISTED_ROWS = 5;

/** A question that is being asked again after a failure is still blocked. */
const HOLDS_IN: Record<(typeof HELD_STATES)[number], string> = {
  failed: `state = 'failed'`,
  blocked: `(state IN ('locked', 'unconfirmed') OR (state = 'asking' AND attempts > 0))`,
  skipped: `state = 'skipped'`,
};

const UNREAD = { overdue: null, oldestOverdue: null };
const NONE_HELD = { failed: 0, blocked: 0, skipped: 0, held: [] };

/** What each rule has left to do. One rule at a time, so that a report takes one connection. */
export async function readRules({ db, rules, unfit }: Installation): Promise<RuleStatus[]> {
  const statuses: RuleStatus[] = [];
  for (const rule of rules) statuses.push(await readRule(db, rule));
  return [...statuses, ...unfit.map((rule) => ({ ...rule, ...UNREAD, ...NONE_HELD, slowThen: null }))];
}

async function readRule(db: Database, rule: Rule): Promise<RuleStatus> {
  let error: string | null = null;
  const late = await despiteFailedRows(rule, (asked) => readOverdue(db, asked)).catch((cause: unknown) => {
    error = ruleFailure(cause);
    return UNREAD;
  });
  const held = await despiteFailedRows(rule, (asked) => readHeld(db, rule, holdIsLive(asked))).catch(
    (cause: unknown) => {
      error ??= ruleFailure(cause);
      return readHeld(db, rule, '(until IS NULL OR until > now())');
    },
  );
  return { rule: rule.name, error, slowThen: (await describeSlowThen(db, rule)) ?? null, ...late, ...held };
}

/** A failed or blocked row is overdue too. A skipped one is not: it is as the gateway wants it. */
async function readOverdue(db: Database, rule: Rule): Promise<Pick<RuleStatus, keyof typeof UNREAD>> {
  const { id, deadline, table } = rule;
  const [oldest] = await queryRule<{ id: string; overdueMs: number; count: number }>(
    db,
    rule,
    `SELECT id, ${epochMs('now()')} - due AS "overdueMs", count(*) OVER ()::int AS count
     FROM (SELECT ${id.textSql} AS id, ${deadline.dueMs} AS due FROM ${table.sql}
           WHERE ${overdue(rule)} AND ${withinLookBack(rule)} AND ${unmarked(rule)}
             AND ${currentHold(rule, 'ot_hold.state')} IS DISTINCT FROM 'skipped'
           ORDER BY ${deadline.column.sql} LIMIT ${COUNT_LIMIT}) ot_overdue
     ORDER BY due LIMIT 1`,
  );
  if (!oldest) return { overdue: 0, oldestOverdue: null };
  return { overdue: oldest.count, oldestOverdue: { id: oldest.id, overdueMs: Math.round(oldest.overdueMs) } };
}

async function readHeld(
  db: Database,
  rule: Rule,
  live: string,
): Promise<Pick<RuleStatus, keyof typeof NONE_HELD>> {
  const inState = HELD_STATES.map(
    (state) => `(
      SELECT row_id AS id, '${state}' AS state, reason, attempts, count(*) OVER ()::int AS count
      FROM (SELECT * FROM ${rule.own.holds} ot_holds
            WHERE ot_holds.rule = $1 AND ${HOLDS_IN[state]} AND ${live} LIMIT ${COUNT_LIMIT}) ot_held
      ORDER BY due_value, row_id LIMIT ${LISTED_ROWS})`,
  );
  type Row = RuleStatus['held'][number] & { count: number };
  const rows = await queryRule<Row>(db, rule, inState.join(' UNION ALL '), rule.name);
  const count = (wanted: Row['state']): number => rows.find(({ state }) => state === wanted)?.count ?? 0;
  return {
    failed: count('failed'),
    blocked: count('blocked'),
    skipped: count('skipped'),
    held: rows.map(({ id, state, reason, attempts }) => ({ id, state, reason, attempts })),
  };
}
