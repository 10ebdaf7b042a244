import type { WebhookSettings } from '../../config/settings';
import type { Sql } from '../../database/database';
import { arrayValue, epochMs } from '../../database/sql-text';
import { COUNT_LIMIT, type Status, type WebhookStatus } from './status-schema';

const ageMs = (instant: string): string => `round(${epochMs(`now() - ${instant}`)})`;

/** Events that have not reached a queue. */
export async function readOutbox(sql: Sql): Promise<Status['events']> {
  const events = (which: string): string =>
    `(SELECT created_at, unnest(history_ids) FROM ${sql.own.outbox} WHERE ${which} LIMIT ${COUNT_LIMIT})`;
  const [row] = await sql.rows<Status['events']>(
    `SELECT count(*)::int AS pending, ${ageMs('min(created_at)')} AS "oldestPendingMs",
            (SELECT count(*)::int FROM ${events('relay_at IS NULL')} unrouted) AS unrouted
     FROM ${events('relay_at IS NOT NULL ORDER BY relay_at')} pending`,
  );
  return row as Status['events'];
}

/** Each configured webhook, and each other one that still has deliveries. */
export async function readWebhooks(sql: Sql, configured: WebhookSettings[]): Promise<WebhookStatus[]> {
  const [webhooks, gone] = await Promise.all([countDeliveries(sql, configured), readGone(sql)]);
  return webhooks.map((webhook) => {
    const reason = gone.get(webhook.name);
    if (reason === undefined) return webhook;
    // Like any that have failed, they go nowhere until someone retries them.
    const failed = Math.min(webhook.failed + webhook.pending, COUNT_LIMIT);
    return { ...webhook, pending: 0, oldestPendingMs: null, failed, reason };
  });
}

/** The webhooks that rest until they are retried, and why. */
async function readGone(sql: Sql): Promise<Map<string, string>> {
  const rests = await sql.rows<{ webhook: string; reason: string }>(
    `SELECT webhook, reason FROM ${sql.own.webhookRests} WHERE until IS NULL`,
  );
  return new Map(rests.map(({ webhook, reason }) => [webhook, reason]));
}

function countDeliveries(sql: Sql, configured: WebhookSettings[]): Promise<WebhookStatus[]> {
  const deliveries = (which: string): string =>
    `(SELECT history_id, reason FROM ${sql.own.deliveries}
      WHERE webhook = name AND ${which} ORDER BY retry_at LIMIT ${COUNT_LIMIT})`;
  return sql.rows(
    // The recursion steps through the index from one name to the next, where DISTINCT would read it all.
    `WITH RECURSIVE stored(name) AS (
       SELECT min(webhook) FROM ${sql.own.deliveries}
       UNION ALL
       SELECT (SELECT min(webhook) FROM ${sql.own.deliveries} WHERE webhook > name) FROM stored WHERE name IS NOT NULL)
     SELECT name, name = ANY($1::text[]) AS configured, pending.count AS pending,
            (SELECT ${ageMs('fired_at')} FROM ${sql.own.history} WHERE id = pending.first) AS "oldestPendingMs",
            failed.count AS failed, coalesce(pending.reason, failed.reason) AS reason
     FROM (SELECT name FROM stored WHERE name IS NOT NULL UNION SELECT unnest($1::text[])) names,
       LATERAL (SELECT count(*)::int, min(history_id) AS first, max(reason) AS reason
                FROM ${deliveries('retry_at IS NOT NULL')} rows) pending,
       LATERAL (SELECT count(*)::int, max(reason) AS reason FROM ${deliveries('retry_at IS NULL')} rows) failed
     ORDER BY name`,
    arrayValue(configured.map(({ name }) => name)),
  );
}
