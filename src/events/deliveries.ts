import type { Sql } from '../database/database';
import { arrayValue, intervalMs } from '../database/sql-text';
import type { Room } from './request-queue';

export interface Delivery {
  historyId: string;
  attempts: number;
}

/** Takes due deliveries, unless the webhook is resting, and keeps other replicas off them for `claimMs`. */
export function claimDeliveries(sql: Sql, webhook: string, room: Room, claimMs: number): Promise<Delivery[]> {
  const due = (which: string, limit: number): string =>
    `SELECT history_id, attempts FROM ${sql.own.deliveries} WHERE webhook = $1 AND retry_at <= now() AND ${which}
     ORDER BY retry_at LIMIT ${limit} FOR UPDATE SKIP LOCKED`;
  return sql.rows(
    `WITH first AS (${due('attempts = 0', room.total)}), again AS (${due('attempts > 0', room.retries)})
     UPDATE ${sql.own.deliveries} SET retry_at = now() + ${intervalMs(claimMs)}
     WHERE webhook = $1 AND history_id = ANY(ARRAY(
       SELECT history_id FROM (TABLE first UNION ALL TABLE again) due
       WHERE NOT EXISTS (SELECT FROM ${sql.own.webhookRests} WHERE webhook = $1 AND coalesce(until > now(), true))
       ORDER BY attempts > 0 ${room.retriesFirst ? 'DESC' : ''} LIMIT ${room.total}))
     RETURNING history_id::text AS "historyId", attempts`,
    webhook,
  );
}

export async function giveBackDeliveries(sql: Sql, webhook: string, historyIds: string[]): Promise<void> {
  await sql.run(
    `UPDATE ${sql.own.deliveries} SET retry_at = now() WHERE webhook = $1 AND history_id = ANY($2::bigint[])`,
    webhook,
    arrayValue(historyIds),
  );
}

export async function removeDelivered(sql: Sql, webhook: string, historyIds: string[]): Promise<void> {
  if (historyIds.length === 0) return;
  await sql.run(
    `DELETE FROM ${sql.own.deliveries} WHERE webhook = $1 AND history_id = ANY($2::bigint[])`,
    webhook,
    arrayValue(historyIds),
  );
}

export interface FailedAttempt {
  historyId: string;
  reason: string;
  /** `null` where the delivery has failed for good. */
  waitMs: number | null;
}

export async function recordFailedAttempts(
  sql: Sql,
  webhook: string,
  attempts: FailedAttempt[],
): Promise<void> {
  if (attempts.length === 0) return;
  await sql.run(
    `UPDATE ${sql.own.deliveries} SET attempts = attempts + 1, reason = why, retry_at = now() + ${intervalMs('wait_ms')}
     FROM unnest($2::bigint[], $3::text[], $4::float8[]) AS attempt(id, why, wait_ms)
     WHERE webhook = $1 AND history_id = attempt.id`,
    webhook,
    arrayValue(attempts.map(({ historyId }) => historyId)),
    arrayValue(attempts.map(({ reason }) => reason)),
    arrayValue(attempts.map(({ waitMs }) => waitMs)),
  );
}

/** No replica sends to the webhook for this long, or with `null` until someone retries it. A longer rest stands. */
export async function restWebhook(
  sql: Sql,
  webhook: string,
  restMs: number | null,
  reason: string,
): Promise<void> {
  await sql.run(
    `INSERT INTO ${sql.own.webhookRests} AS rest (webhook, until, reason) VALUES ($1, now() + ${intervalMs('$2::float8')}, $3)
     ON CONFLICT (webhook) DO UPDATE SET until = excluded.until, reason = excluded.reason
     WHERE rest.until < coalesce(excluded.until, 'infinity')`,
    webhook,
    restMs,
    reason,
  );
}
