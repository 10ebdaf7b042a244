import type { Sql } from '../../database';
import type { Changed } from '../../firing-values';
import { named, unindexed } from '../../rule/conditions';
import type { Rule } from '../../rule/rule';
import { arrayValue, identifier, literal } from '../../sql-text';

export async function change(tx: Sql, rule: Rule, ids: string[], verdict: string): Promise<Changed> {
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

export async function findMeeting(tx: Sql, rule: Rule, ids: string[], condition: string): Promise<string[]> {
  const [row] = await tx.rows<{ ids: string[] | null }>(
    `SELECT json_agg(${rule.id.textSql}) AS ids FROM ${rule.table.sql} WHERE ${named(rule)} AND ${unindexed(condition)}`,
    arrayValue(ids),
  );
  return row?.ids ?? [];
}

export async function findTwins(tx: Sql, rule: Rule, ids: string[]): Promise<string[]> {
  const { id, table } = rule;
  const rows = await tx.rows<{ id: string }>(
    `SELECT unnest(array_agg(DISTINCT ${id.textSql})) AS id FROM ${table.sql} WHERE ${named(rule)}
     GROUP BY ${id.sql} HAVING count(*) > 1`,
    arrayValue(ids),
  );
  return rows.map((row) => row.id);
}
