import type { Sql } from '../database/database';
import { arrayValue, intervalMs } from '../database/sql-text';

/** The events of one type that one transaction stored. */
export interface OutboxBatch {
  id: string;
  event: string;
  historyIds: string[];
}

/** Takes due batches, of about `events` events in all, and keeps other replicas off them for `claimMs`. */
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

export async function removeRelayed(sql: Sql, batchIds: string[]): Promise<void> {
  await sql.run(`DELETE FROM ${sql.own.outbox} WHERE id = ANY($1::bigint[])`, arrayValue(batchIds));
}

/** No queue was bound for these, so they wait for a replay. */
export async function markUnrouted(sql: Sql, batchIds: string[]): Promise<void> {
  await sql.run(
    `UPDATE ${sql.own.outbox} SET relay_at = NULL WHERE id = ANY($1::bigint[])`,
    arrayValue(batchIds),
  );
}
