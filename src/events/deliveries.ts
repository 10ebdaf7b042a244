import type { Sql } from '../database/database';
import { arrayValue, intervalMs } from '../database/sql-text';

/** Takes due deliveries, and keeps other replicas off them for `claimMs`. Gives the attempts so far, by history id. */
export async function claimDeliveries(
  sql: Sql,
  webhook: string,
  limit: number,
  claimMs: number,
): Promise<Map<string, number>> {
  const rows = await sql.rows<{ id: string; attempts: number }>(
    `UPDATE ${sql.own.deliveries} SET retry_at = now() + ${intervalMs(claimMs)}
     WHERE webhook = $1 AND history_id = ANY(ARRAY(
       SELECT history_id FROM ${sql.own.deliveries} WHERE webhook = $1 AND retry_at <= now()
       ORDER BY retry_at LIMIT ${limit} FOR UPDATE SKIP LOCKED))
     RETURNING history_id::text AS id, attempts`,
    webhook,
  );
  return new Map(rows.map(({ id, attempts }) => [id, attempts]));
}

export async function removeDelivered(sql: Sql, webhook: string, historyIds: string[]): Promise<void> {
  await sql.run(
    `DELETE FROM ${sql.own.deliveries} WHERE webhook = $1 AND history_id = ANY($2::bigint[])`,
    webhook,
    arrayValue(historyIds),
  );
}

export interface FailedAttempt {
  historyId: string;
  reason: string;
  /** Absent where the delivery has failed for good. */
  waitMs?: number;
}

export async function recordFailedAttempt(sql: Sql, webhook: string, attempt: FailedAttempt): Promise<void> {
  await sql.run(
    `UPDATE ${sql.own.deliveries}
     SET attempts = attempts + 1, reason = $3, retry_at = now() + ${intervalMs('$4::float8')}
     WHERE webhook = $1 AND history_id = $2::bigint`,
    webhook,
    attempt.historyId,
    attempt.reason,
    attempt.waitMs ?? null,
  );
}
