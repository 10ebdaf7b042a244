import type { Database } from '../database/database';
import { inRuleTransaction } from '../database/rule/rule-transaction';
import type { Rule } from '../database/rule/rule';

export interface OverdueRow {
  id: string;
  dueAtMs: number;
}

/** Rows that meet one of the conditions in `conditions.ts`, by deadline. It locks nothing. */
export function findOverdue(
  db: Database,
  rule: Rule,
  condition: string,
  limit: number,
  order: 'ASC' | 'DESC' = 'ASC',
): Promise<OverdueRow[]> {
  const text = byDeadline(rule, condition, order);
  return inRuleTransaction(db, rule, (tx) => tx.rows<OverdueRow>(text, limit), { readOnly: true });
}

export async function countRows(
  db: Database,
  rule: Rule,
  condition: string,
  limit?: number,
): Promise<number> {
  const rows = `SELECT 1 FROM ${rule.table.sql} WHERE ${condition} ${limit === undefined ? '' : `LIMIT ${limit}`}`;
  const text = `SELECT ${rule.dialect.number('count(*)')} AS count FROM (${rows}) ot_rows`;
  const [row] = await inRuleTransaction(db, rule, (tx) => tx.rows<{ count: number }>(text), {
    readOnly: true,
  });
  return row?.count ?? 0;
}

function byDeadline({ id, deadline, table }: Rule, condition: string, order: 'ASC' | 'DESC'): string {
  return `SELECT ${id.textSql} AS id, ${deadline.dueMs} AS "dueAtMs" FROM ${table.sql}
          WHERE ${condition} ORDER BY ${deadline.column.sql} ${order} LIMIT $1`;
}
