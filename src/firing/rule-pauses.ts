import type { Sql } from '../database/database';
import { paused } from '../database/rule/conditions';
import type { Rule } from '../database/rule/rule';

export interface RulePause {
  rule: string;
  sinceMs: number;
  by: 'person' | 'brake';
  reason: string | null;
}

/** The rules that are paused by name. A pause of all rules is not among them. */
export async function readRulePauses(sql: Sql): Promise<Map<string, RulePause>> {
  const rows = await sql.rows<RulePause>(
    `SELECT rule, ${sql.backend.dialect.epochMs('since')} AS "sinceMs", paused_by AS "by", reason
     FROM ${sql.own.rulePauses} ORDER BY rule`,
  );
  return new Map(rows.map((row) => [row.rule, row]));
}

/** By name, or along with all others. */
export async function isRulePaused(sql: Sql, rule: Rule): Promise<boolean> {
  const [row] = await sql.rows<{ paused: unknown }>(`SELECT ${paused(rule)} AS paused`);
  return Boolean(row?.paused);
}
