import type { Sql } from '../../database';
import { intervalMs } from '../../sql-text';
import type { Delivery, OutboxBatch, Room } from '../../store';

export function claimOutbox(sql: Sql, events: number, claimMs: number): Promise<OutboxBatch[]> {
  return sql.rows(
    `WITH due AS (
       SELECT id, cardinality(history_ids) AS size FROM ${sql.own.outbox}
       WHERE relay_at <= now() ORDER BY relay_at LIMIT ${Math.ceil(events / 4)} FOR UPDATE SKIP LOCKED),
     counted AS (SELECT id, sum(size) OVER (ORDER BY id) - size AS before FROM due)
     UPDATE ${sql.own.outbox} SET relay_at = now() + ${intervalMs(claimMs)}
     WHERE id = ANY(ARRAY(SELECT id FROM counted WHERE before < ${events}))
     RETURNING id::text, event, to_json(history_ids::text[]) AS "historyIds"`,
  );
}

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
