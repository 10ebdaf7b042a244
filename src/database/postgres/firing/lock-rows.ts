import type { Sql } from '../../database';
import type { LockedRows } from '../../firing-values';
import { mayBeEligible, named, paused, unindexed } from '../../rule/conditions';
import type { Rule } from '../../rule/rule';
import { arrayValue } from '../../sql-text';

/**
 * Passes over rows that someone else has locked, unless told to wait. Resolves to nothing while firing is paused.
 * FOR UPDATE also excludes whoever is inserting a row that refers to ours, such as a payment. The rows come back as
 * one, because Prisma copies each row several times.
 */
export async function lockRows(
  tx: Sql,
  rule: Rule,
  ids: string[],
  wait = false,
): Promise<LockedRows | undefined> {
  const [row] = await tx.rows<{ ids: string[] | null; dues: (number | null)[]; paused: boolean }>(
    `SELECT json_agg(id) AS ids, json_agg(due) AS dues, ${paused(rule)} AS paused FROM (
       SELECT ${rule.id.textSql} AS id, ${rule.deadline.dueMs} AS due FROM ${rule.table.sql}
       WHERE ${named(rule)} AND ${unindexed(mayBeEligible(rule))} AND NOT ${paused(rule)}
       FOR UPDATE ${wait ? '' : 'SKIP LOCKED'}) ot_locked`,
    arrayValue(ids),
  );
  return row?.paused ? undefined : new Map(row?.ids?.map((id, index) => [id, row.dues[index] ?? null]));
}
