import type { Database } from '../../database/database';
import { currentHold, overdue, unmarked, withinLookBack } from '../../database/rule/conditions';
import type { Rule } from '../../database/rule/rule';
import { despiteFailedRows } from '../../firing/despite-bad-rows';
import { describeSlowThen } from '../../firing/slow-then';
import { queryRule, ruleFailure, type Installation } from './installation';
import { NONE_HELD, readHeld } from './read-held';
import { COUNT_LIMIT, type RuleStatus } from './status-schema';

const UNREAD = { overdue: null, oldestOverdue: null };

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
  const held = await readHeld(db, rule).catch((cause: unknown) => {
    error ??= ruleFailure(cause);
    return readHeld(db, rule, { unjudged: true });
  });
  return { rule: rule.name, error, slowThen: (await describeSlowThen(db, rule)) ?? null, ...late, ...held };
}

/** A failed or blocked row is overdue too. A skipped one is not: it is as the gateway wants it. */
async function readOverdue(db: Database, rule: Rule): Promise<Pick<RuleStatus, keyof typeof UNREAD>> {
  const {
    id,
    deadline,
    table,
    dialect: { text, number, epochMs, now },
  } = rule;
  const [oldest] = await queryRule<{ id: string; overdueMs: number; count: number }>(
    db,
    rule,
    `SELECT id, ${epochMs(now)} - due AS "overdueMs", ${number('count(*) OVER ()')} AS count
     FROM (SELECT ${id.textSql} AS id, ${deadline.dueMs} AS due FROM ${table.sql}
           WHERE ${overdue(rule)} AND ${withinLookBack(rule)} AND ${unmarked(rule)}
             AND coalesce(${currentHold(rule, text('ot_hold.state'))}, '') <> 'skipped'
           ORDER BY ${deadline.column.sql} LIMIT ${COUNT_LIMIT}) ot_overdue
     ORDER BY due LIMIT 1`,
  );
  if (!oldest) return { overdue: 0, oldestOverdue: null };
  return { overdue: oldest.count, oldestOverdue: { id: oldest.id, overdueMs: Math.round(oldest.overdueMs) } };
}
