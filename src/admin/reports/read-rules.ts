import type { Database } from '../../database/database';
import { currentHold, overdue, unmarked, withinLookBack } from '../../database/rule/conditions';
import { postponedDueMs } from '../../database/rule/postponement';
import { tableLabel, type Rule, type RuleDefinition } from '../../database/rule/rule';
import { despiteFailedRows } from '../../firing/despite-bad-rows';
import { readRulePauses } from '../../firing/rule-pauses';
import { describeSlowThen } from '../../firing/slow-then';
import { CLOSE_RULE } from '../../presets/shop/rules';
import { closesUnpaid } from './closes-unpaid';
import { queryRule, ruleFailure, type Installation } from './installation';
import { NONE_HELD, readHeld } from './read-held';
import { COUNT_LIMIT, type RuleStatus } from './status-schema';
import { timestampOf } from './timestamp';
import { levelOf } from './verdict';

const UNREAD = { overdue: null, oldestOverdue: null };

type Figures = Pick<RuleStatus, 'error' | 'slowThen' | keyof typeof UNREAD | keyof typeof NONE_HELD>;

/** What each rule has left to do. One rule at a time, so that a report takes one connection. */
export async function readRules({ db, rules, unfit }: Installation): Promise<RuleStatus[]> {
  const pauses = await readRulePauses(db);
  const withPause = (definition: RuleDefinition, table: string, figures: Figures): RuleStatus => {
    const pause = pauses.get(definition.name);
    const status = {
      rule: definition.name,
      table,
      closes: closesUnpaid(definition),
      watchesLatePayment: definition.latePayment !== undefined || definition.name === CLOSE_RULE,
      brake: definition.brake ?? null,
      pause: pause
        ? { since: timestampOf(pause.sinceMs), reason: pause.reason, byBrake: pause.by === 'brake' }
        : null,
      ...figures,
    };
    return { ...status, level: levelOf(status) };
  };
  const statuses: RuleStatus[] = [];
  for (const rule of rules)
    statuses.push(withPause(rule.definition, tableLabel(rule.table), await readRule(db, rule)));
  for (const { definition, error } of unfit)
    statuses.push(
      withPause(definition, definition.table, { error, ...UNREAD, ...NONE_HELD, slowThen: null }),
    );
  return statuses;
}

async function readRule(db: Database, rule: Rule): Promise<Figures> {
  let error: string | null = null;
  const late = await despiteFailedRows(rule, (asked) => readOverdue(db, asked)).catch((cause: unknown) => {
    error = ruleFailure(cause);
    return UNREAD;
  });
  const held = await readHeld(db, rule).catch((cause: unknown) => {
    error ??= ruleFailure(cause);
    return readHeld(db, rule, { unjudged: true });
  });
  return { error, slowThen: (await describeSlowThen(db, rule)) ?? null, ...late, ...held };
}

/** A failed or blocked row is overdue too. A skipped or postponed one is not: someone wants it so. */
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
     FROM (SELECT ${id.textSql} AS id, ${postponedDueMs(rule)} AS due FROM ${table.sql}
           WHERE ${overdue(rule)} AND ${withinLookBack(rule)} AND ${unmarked(rule)}
             AND coalesce(${currentHold(rule, text('ot_hold.state'))}, '') <> 'skipped'
           ORDER BY ${deadline.column.sql} LIMIT ${COUNT_LIMIT}) ot_overdue
     ORDER BY due LIMIT 1`,
  );
  if (!oldest) return { overdue: 0, oldestOverdue: null };
  return { overdue: oldest.count, oldestOverdue: { id: oldest.id, overdueMs: Math.round(oldest.overdueMs) } };
}
