import type { Database, Sql } from '../../database/database';
import { describeError, isContention, isUnavailable } from '../../database/errors';
import { overdue, unheld, unmarked } from '../../database/rule/conditions';
import { tableLabel, type Rule } from '../../database/rule/rule';
import { countRows } from '../../firing/find-overdue';
import type { Finding } from '../../rules/finding';
import { despiteRaisingRows } from './raising-rows';

const OLD_MS = 24 * 3600 * 1000;
const COUNTED_ROWS = 100_000;

/** A rule counts as new again when any of these change, since each can bring old rows within its reach. */
function reachOf({ table, definition: { due, when } }: Rule): string {
  // Stored fingerprints must stay equal, so a rule without SQL in `due` gets no further items.
  const fromSql = (due.sql ?? due.offset) ? [due.sql, due.offset] : [];
  return JSON.stringify([tableLabel(table), due.column, due.offsetMs, due.unit, when, ...fromSql]);
}

/** Years of old orders must not be restocked by surprise. */
export async function checkOldRows(db: Database, rule: Rule, migrated: boolean): Promise<Finding[]> {
  if (rule.definition.since || (migrated && (await isAdmitted(db, rule)))) return [];
  const own = migrated ? ` AND ${unmarked(rule)} AND ${unheld(rule)}` : '';
  const subject = `rules.${rule.name}.since`;
  try {
    const count = await despiteRaisingRows(db, rule, (asked) =>
      countRows(db, asked, overdue(asked, OLD_MS) + own, COUNTED_ROWS),
    );
    if (count === 0) return [];
    const today = `${new Date().toISOString().slice(0, 10)}T00:00:00Z`;
    const rows =
      count === 1
        ? `1 row of ${tableLabel(rule.table)} is`
        : `${count}${count === COUNTED_ROWS ? ' or more' : ''} rows of ${tableLabel(rule.table)} are`;
    const message = `this rule has not run before, and ${rows} more than a day overdue.`;
    const fix = `Add "since: ${today}" to leave older rows alone, or "since: 1970-01-01T00:00:00Z" to fire them too.`;
    return [{ level: 'fatal', subject, message, fix }];
  } catch (error) {
    if (isUnavailable(error) || isContention(error)) throw error;
    const fix = 'Set "since", add the index for the sweep, or make "when" safe for every row.';
    return [
      { level: 'fatal', subject, message: `its old rows cannot be counted: ${describeError(error)}.`, fix },
    ];
  }
}

/** Records that the rule passed `checkOldRows` on its own merits, so that a long outage does not stop it. */
export async function admit(db: Database, rule: Rule): Promise<void> {
  if (rule.definition.preset || rule.definition.since) return;
  const where = { rule: rule.name };
  // Not an upsert, which on MySQL fails where two replicas start together.
  await db.transaction(({ models }) => models.ruleState.createMany({ data: where, skipDuplicates: true }));
  await db.transaction(({ models }) =>
    models.ruleState.updateMany({ where, data: { admitted: reachOf(rule) } }),
  );
}

async function isAdmitted(sql: Sql, rule: Rule): Promise<boolean> {
  const text = `SELECT 1 FROM ${sql.own.ruleStates} WHERE rule = $1 AND admitted = $2`;
  return (await sql.rows(text, rule.name, reachOf(rule))).length > 0;
}
