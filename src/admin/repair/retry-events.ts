import type { Database, Sql } from '../../database/database';

/** Ends any rest. Failed deliveries start their back-off afresh, and those that are backing off are tried now. */
export function retryWebhooks(db: Database, names: string[]): Promise<number> {
  const { deliveries, webhookRests } = db.own;
  const { now, oneOf, list, byKey } = db.backend.dialect;
  const named = oneOf('webhook', '$1', 'text');
  return db.transaction(async (tx) => {
    const count = await tx.run(
      `UPDATE ${byKey(deliveries)} SET attempts = CASE WHEN retry_at IS NULL THEN 0 ELSE attempts END, retry_at = ${now}
       WHERE ${named} AND (retry_at IS NULL OR attempts > 0
         OR webhook IN (SELECT webhook FROM ${webhookRests} WHERE coalesce(until > ${now}, true)))`,
      list(names),
    );
    await tx.models.webhookRest.deleteMany({ where: { webhook: { in: names } } });
    return count;
  });
}

export interface EventSelection {
  type?: string;
  withinMs?: number;
}

/** Hands the events for which no queue was bound back to the relay. They keep their ids. */
export async function retryUnrouted(sql: Sql, { type, withinMs }: EventSelection): Promise<number> {
  const { now, intervalMs, text, byKey, oneOf, list, number, listLength } = sql.backend.dialect;
  const recent = withinMs === undefined ? 'true' : `created_at >= ${now} - ${intervalMs(withinMs)}`;
  const batches = await sql.rows<{ id: string; size: number }>(
    `SELECT ${text('id')} AS id, ${number(listLength('history_ids'))} AS size FROM ${sql.own.outbox}
     WHERE relay_at IS NULL AND coalesce(event = $1, true) AND ${recent}`,
    type ?? null,
  );
  await sql.run(
    `UPDATE ${byKey(sql.own.outbox)} SET relay_at = ${now} WHERE ${oneOf('id', '$1', 'bigint')} AND relay_at IS NULL`,
    list(batches.map(({ id }) => id)),
  );
  return batches.reduce((events, { size }) => events + size, 0);
}
