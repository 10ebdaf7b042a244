import type { Sql } from '../database/database';
import { arrayValue, identifier, literal } from '../database/sql-text';
import { named, unindexed } from '../database/rule/conditions';
import type { Rule } from '../database/rule/rule';

export interface Changed {
  rows: { id: string; event?: string; data?: string | null }[];
  /** `when` still seems to hold for one of them. A subquery in it has not seen the change yet. */
  suspect: boolean;
}

/** These rows cannot fire, for the reason in the message. The others of their batch can. */
export class RowsError extends Error {
  constructor(
    readonly ids: string[],
    message: string,
  ) {
    super(message);
  }
}

/**
 * Applies `set` to those of the locked rows that meet the verdict, or claims their markers. This statement
 * must follow the one that took the locks: only a later snapshot sees a payment committed in between.
 */
export async function changeRows(tx: Sql, rule: Rule, ids: string[], verdict: string): Promise<Changed> {
  const changed = await change(tx, rule, ids, verdict);
  if (changed.rows.length < ids.length) {
    const done = new Set(changed.rows.map(({ id }) => id));
    const others = ids.filter((id) => !done.has(id));
    await refuseRows(tx, rule, others, verdict, 'a trigger or a policy of its table skipped the change.');
  }
  return changed;
}

/** Such rows would fire, and release, for ever. */
export function requireIneligible(tx: Sql, rule: Rule, ids: string[]): Promise<void> {
  const reason = '"set" leaves "when" true, so the rule would fire for ever. The change was rolled back.';
  return refuseRows(tx, rule, ids, rule.when, reason);
}

async function change(tx: Sql, rule: Rule, ids: string[], verdict: string): Promise<Changed> {
  const statement = changeSql(rule, `${named(rule)} AND ${unindexed(verdict)}`);
  // Postgres allows no change inside WITH to a table that it rewrites.
  if (rule.table.rewritten || rule.definition.preset?.eventColumns) {
    const rows = await tx.rows<{ id: string; suspect: boolean }>(statement, arrayValue(ids));
    return { rows, suspect: rows.some(({ suspect }) => suspect) };
  }
  // As one row, because Prisma copies each row several times.
  const [all] = await tx.rows<{ ids: string[] | null; suspect: boolean | null }>(
    `WITH ot_changed AS (${statement}) SELECT json_agg(id) AS ids, bool_or(suspect) AS suspect FROM ot_changed`,
    arrayValue(ids),
  );
  return { rows: all?.ids?.map((id) => ({ id })) ?? [], suspect: all?.suspect ?? false };
}

function changeSql(rule: Rule, where: string): string {
  const { table, id, action } = rule;
  if (action.type !== 'set') {
    return `INSERT INTO ${rule.own.markers} (rule, row_id, due_value)
            SELECT ${literal(rule.name)}, ${id.textSql}, ${rule.deadline.value} FROM ${table.sql} WHERE ${where}
            ON CONFLICT DO NOTHING RETURNING row_id AS id, false AS suspect`;
  }
  const own = rule.definition.preset?.eventColumns;
  const event = own ? `, ${identifier(own.type)} AS event, ${identifier(own.data)} AS data` : '';
  return `UPDATE ${table.sql} SET ${action.assignments} WHERE ${where}
          RETURNING ${id.textSql} AS id, ${unindexed(rule.when)} AS suspect${event}`;
}

async function refuseRows(
  tx: Sql,
  rule: Rule,
  ids: string[],
  condition: string,
  reason: string,
): Promise<void> {
  const [row] = await tx.rows<{ ids: string[] | null }>(
    `SELECT json_agg(${rule.id.textSql}) AS ids FROM ${rule.table.sql} WHERE ${named(rule)} AND ${unindexed(condition)}`,
    arrayValue(ids),
  );
  if (row?.ids) throw new RowsError(row.ids, reason);
}
