import type { Sql } from '../../database/database';
import { arrayValue, intervalMs } from '../../database/sql-text';

/** Ends any rest. Failed deliveries start their back-off afresh, and those that are backing off are tried now. */
export function retryWebhooks(sql: Sql, names: string[]): Promise<number> {
  return sql.run(
    `WITH rested AS (DELETE FROM ${sql.own.webhookRests} WHERE webhook = ANY($1::text[]) RETURNING webhook, until)
     UPDATE ${sql.own.deliveries}
     SET retry_at = now(), attempts = CASE WHEN retry_at IS NULL THEN 0 ELSE attempts END
     WHERE webhook = ANY($1::text[])
       AND (retry_at IS NULL OR attempts > 0 OR webhook IN (SELECT webhook FROM rested WHERE coalesce(until > now(), true)))`,
    arrayValue(names),
  );
}

export interface EventSelection {
  type?: string;
  withinMs?: number;
}

/** Hands the events for which no queue was bound back to the relay. They keep their ids. */
export async function retryUnrouted(sql: Sql, { type, withinMs }: EventSelection): Promise<number> {
  const [row] = await sql.rows<{ count: number }>(
    `WITH retried AS (
       UPDATE ${sql.own.outbox} SET relay_at = now()
       WHERE relay_at IS NULL AND coalesce(event = $1::text, true)
         AND coalesce(created_at >= now() - ${intervalMs('$2::float8')}, true)
       RETURNING cardinality(history_ids) AS size)
     SELECT coalesce(sum(size), 0)::float8 AS count FROM retried`,
    type ?? null,
    withinMs ?? null,
  );
  return row?.count ?? 0;
}
