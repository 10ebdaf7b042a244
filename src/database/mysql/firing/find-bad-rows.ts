import { LOCK_BUDGET_MS, TURN_MS } from '../../../config/tuning';
import type { Database, Sql } from '../../database';
import { isUnavailable } from '../../errors';
import type { BadRow } from '../../firing-values';
import { eligible, mayBeEligible, overdue, unindexed } from '../../rule/conditions';
import type { Rule } from '../../rule/rule';
import { classifyCode, type MysqlError } from '../errors';
import { FEW, findBadRows as search, oneByOne, type Shortcut } from '../find-bad-rows';
import { byIds, withoutWaiting } from '../lock-rows';
import { selectJson } from '../select-json';
import { runFollowUp } from './follow-up';
import { readData } from './history';
import { readTotals } from './lines';
import { findMeeting, lockMeeting, updateSql } from './rows';
import { lockIfFree, matchStock, releaseStock } from './stock';
import { keyed } from './tables';

/** A violated CHECK, on MySQL and on MariaDB. */
const CHECK_FAILED = [3819, 4025];

export async function findBadRows(
  db: Database,
  rule: Rule,
  ids: string[],
  attempt: 'judge' | 'fire',
): Promise<BadRow[]> {
  const find = (tx: Sql) =>
    attempt === 'judge'
      ? search(tx, ids, (some) => judge(tx, rule, some), TURN_MS, judgeEach(tx, rule))
      : search(tx, ids, (some) => tryFiring(tx, rule, some), TURN_MS, setEach(tx, rule));
  try {
    const bad = await db.transaction(find, { zone: rule.zone, lockTimeoutMs: LOCK_BUDGET_MS });
    return [...bad].map(([id, { code, message }]) => ({ id, kind: classifyCode(code), message }));
  } catch (error) {
    // The caller halves the batch instead.
    if (isUnavailable(error)) throw error;
    return [];
  }
}

function judge(tx: Sql, rule: Rule, ids: string[]): Promise<unknown> {
  return selectJson(tx, [unindexed(eligible(rule)), rule.deadline.dueMs], byIds(keyed(rule), ids));
}

function judgeEach(tx: Sql, rule: Rule): Shortcut {
  return (ids) => oneByOne(tx, ids, (id) => judge(tx, rule, [id]));
}

async function lockDue(tx: Sql, rule: Rule, ids: string[]): Promise<string[]> {
  return [...(await lockMeeting(tx, rule, ids, `${mayBeEligible(rule)} AND ${overdue(rule)}`)).keys()];
}

/** The steps of `applyRule` that run the shop's SQL, or its triggers and constraints. */
async function tryFiring(tx: Sql, rule: Rule, wanted: string[]): Promise<void> {
  const { action, followUps, followUpsBeforeRelease } = rule;
  const ids = await lockDue(tx, rule, wanted);
  if (ids.length === 0) return;
  if (action.type === 'set')
    await tx.run(withoutWaiting(updateSql(rule, action.assignments, ids, overdue(rule))));
  if (rule.data) await readData(tx, rule, ids);
  for (const followUp of followUps.slice(0, followUpsBeforeRelease))
    await runFollowUp(tx, followUp, rule, ids);
  for (const release of rule.releases) {
    const totals = await matchStock(tx, await readTotals(tx, release, ids));
    // A busy stock row is left out: it is no fault of the order.
    await releaseStock(tx, { release, totals: await lockIfFree(tx, { release, totals }) });
  }
  for (const followUp of followUps.slice(followUpsBeforeRelease)) await runFollowUp(tx, followUp, rule, ids);
}

/** Thousands of rows that fail alike mostly fail on `set`, which can be tried without the other steps. */
function setEach(tx: Sql, rule: Rule): Shortcut {
  return async (wanted, error) => {
    const failedCheck = CHECK_FAILED.includes(error.code);
    if (rule.action.type !== 'set' || (wanted.length > FEW && !failedCheck)) return new Map();
    const { assignments } = rule.action;
    const update = (ids: string[], modifier?: string) =>
      tx.run(withoutWaiting(updateSql(rule, assignments, ids, overdue(rule), modifier)));
    const ids = await lockDue(tx, rule, wanted);
    await tx.run('SAVEPOINT ot_unchanged');
    if (failedCheck) {
      await update(ids, 'IGNORE');
      const refused = await refusedAlike(tx, rule, ids, error);
      if (refused.size > 0) return refused;
      await tx.run('ROLLBACK TO ot_unchanged');
    }
    return oneByOne(tx, ids, (id) => update([id]));
  };
}

/** After UPDATE IGNORE, the rows that it passed over, provided that there is this one warning for each. */
async function refusedAlike(
  tx: Sql,
  rule: Rule,
  ids: string[],
  error: MysqlError,
): Promise<Map<string, MysqlError>> {
  const warnings = await tx.rows<{ Message: string }>('SHOW WARNINGS');
  const left = await findMeeting(tx, rule, ids, rule.when);
  const alike = warnings.length === left.length && warnings.every(({ Message }) => Message === error.message);
  return new Map(alike ? left.map((id) => [id, error]) : []);
}
