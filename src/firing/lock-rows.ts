import type { Sql } from '../database/database';
import { arrayValue } from '../database/sql-text';
import { awaitingFiring, named, PAUSED } from '../rules/conditions';
import type { Rule } from '../rules/rule';

export type Target =
  /** A row that someone else has locked is passed over, unless `wait` is set. */
  | { ids: string[]; wait?: boolean }
  /** Any rows that are overdue by the margin. */
  | { limit: number; marginMs: number };

/** Each locked row's deadline, by id. It is read here because `set` may change it. */
export type LockedRows = Map<string, number | null>;

/**
 * Locks nothing while paused. FOR UPDATE also excludes whoever is inserting a row that refers to ours, such
 * as a payment. The overdue rows come in the index's order; asking for an order would let the planner sort the
 * whole backlog for each batch. They come back as one row, because Prisma copies each row several times.
 */
export async function lockRows(tx: Sql, rule: Rule, target: Target): Promise<LockedRows> {
  const [which, lock, value] =
    'ids' in target
      ? [named(rule), target.wait ? 'FOR UPDATE' : 'FOR UPDATE SKIP LOCKED', arrayValue(target.ids)]
      : [awaitingFiring(rule, target.marginMs), 'LIMIT $1 FOR UPDATE SKIP LOCKED', target.limit];
  const [row] = await tx.rows<{ ids: string[] | null; dues: (number | null)[] }>(
    `SELECT json_agg(id) AS ids, json_agg(due) AS dues FROM (
       SELECT ${rule.id.textSql} AS id, ${rule.deadline.dueMs} AS due FROM ${rule.table.sql}
       WHERE ${which} AND NOT ${PAUSED} ${lock}) ot_locked`,
    value,
  );
  return new Map(row?.ids?.map((id, index) => [id, row.dues[index] ?? null]));
}
