import type { Sql } from '../database/database';
import { arrayValue } from '../database/sql-text';
import { named } from '../database/rule/conditions';
import type { Rule } from '../database/rule/rule';
import { RowsError } from './change-rows';

/**
 * Lines and `then` know an order only by its id, so they would reach its twin's too. Call this after the lines are
 * read: it then sees any twin whose lines were among them.
 */
export async function requireUnique(tx: Sql, rule: Rule, ids: string[]): Promise<void> {
  if (rule.id.unique || rule.releases.length + rule.followUps.length === 0) return;
  const twins = await findTwins(tx, rule, ids);
  if (twins.length > 0)
    throw new RowsError(
      twins,
      `${rule.id.name} names several rows, whose lines cannot be told apart. Give "id" the whole key.`,
    );
}

async function findTwins(tx: Sql, rule: Rule, ids: string[]): Promise<string[]> {
  const { id, table } = rule;
  const rows = await tx.rows<{ id: string }>(
    `SELECT unnest(array_agg(DISTINCT ${id.textSql})) AS id FROM ${table.sql} WHERE ${named(rule)}
     GROUP BY ${id.sql} HAVING count(*) > 1`,
    arrayValue(ids),
  );
  return rows.map((row) => row.id);
}
