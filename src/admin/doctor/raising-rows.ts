import { quote } from '../../config/error';
import type { Database, Sql } from '../../database/database';
import { classify, isTimeout } from '../../database/errors';
import type { BadRow } from '../../database/firing-values';
import { mayBeEligible, unindexed, withinLookBack } from '../../database/rule/conditions';
import type { Rule } from '../../database/rule/rule';
import type { Finding } from '../../rules/finding';
import { probe } from './probe';

const JUDGED_ROWS = 100_000;
const NAMED_ROWS = 3;

/** Such a row harms only itself, so it does not keep `serve` from starting. */
export async function checkRaisingRows(db: Database, rule: Rule): Promise<Finding[]> {
  try {
    await probe(db, rule, (tx) => judgeOpenRows(tx, rule));
    return [];
  } catch (error) {
    // A slow `when` is no fault of a row.
    if (isTimeout(error)) return [];
    if (classify(error) !== 'row') throw error;
  }
  const bad = await findRaisingRows(db, rule);
  const named = bad.slice(0, NAMED_ROWS).map(({ id, message }) => `${quote(id)} (${message})`);
  const rows =
    bad.length > 1
      ? `${bad.length} rows, such as ${named.join(', ')}`
      : `the row ${named[0] ?? 'of some order'}`;
  return [
    {
      level: 'warning',
      subject: `rules.${rule.name}.when`,
      message: `"when" or "due" raises an error on ${rows}. Such a row fails, and the others fire.`,
      fix: 'Mend the row, or make the SQL safe for it, as with CASE around a cast.',
    },
  ];
}

/**
 * Runs a query over many rows, and again without the rows on which the rule raises if it meets one. Unlike the
 * engine it needs no holds, so it works before the rule has ever run.
 */
export async function despiteRaisingRows<T>(
  db: Database,
  rule: Rule,
  query: (rule: Rule) => Promise<T>,
): Promise<T> {
  try {
    return await query(rule);
  } catch (error) {
    if (classify(error) !== 'row') throw error;
  }
  const ids = (await findRaisingRows(db, rule)).map(({ id }) => id);
  const plain = mayBeEligible(rule);
  const spared = `(${plain}) IS NOT TRUE OR ${db.backend.checks.amongSql(rule.id, ids)}`;
  const sparing = (condition: string): string => `CASE WHEN ${spared} THEN false ELSE ${condition} END`;
  const {
    deadline,
    definition: { due },
  } = rule;
  return query({
    ...rule,
    when: `(${plain} AND ${sparing(rule.when)})`,
    deadline:
      (due.sql ?? due.offset)
        ? {
            ...deadline,
            reachedBy: (at) => sparing(deadline.reachedBy(at)),
            notBefore: (at) => sparing(deadline.notBefore(at)),
          }
        : deadline,
  });
}

async function findRaisingRows(db: Database, rule: Rule): Promise<BadRow[]> {
  return db.backend.firing.findBadRows(
    db,
    rule,
    await probe(db, rule, (tx) => readOpenIds(tx, rule)),
    'judge',
  );
}

async function judgeOpenRows(tx: Sql, rule: Rule): Promise<void> {
  const judged = `${unindexed(rule.when)} AS meets, ${rule.deadline.dueMs} AS due`;
  await tx.rows(
    `SELECT count(CASE WHEN meets THEN 1 END), max(due) FROM (${openRowsSql(rule, judged)}) ot_open`,
  );
}

async function readOpenIds(tx: Sql, rule: Rule): Promise<string[]> {
  const text = `SELECT ${rule.dialect.jsonRows(['id'])} AS ids FROM (${openRowsSql(rule, `${rule.id.textSql} AS id`)}) ot_open`;
  const [row] = await tx.rows<{ ids: string }>(text);
  return (JSON.parse(row?.ids ?? '[]') as string[][]).flat();
}

function openRowsSql(rule: Rule, columns: string): string {
  const { sql, offset } = rule.definition.due;
  const recent = (sql ?? offset) ? 'true' : withinLookBack(rule);
  return `SELECT ${columns} FROM ${rule.table.sql} WHERE ${mayBeEligible(rule)} AND ${recent} LIMIT ${JUDGED_ROWS}`;
}
