import type { WebhookSettings } from '../../config/settings';
import type { Sql } from '../../database/database';
import { COUNT_LIMIT, type Status, type WebhookStatus } from './status-schema';

function ageMs({ backend: { dialect } }: Sql, instant: string): string {
  return dialect.number(`round(${dialect.epochMs(dialect.now)} - ${dialect.epochMs(instant)})`);
}

/** Events that have not reached a queue. */
export async function readOutbox(sql: Sql): Promise<Status['events']> {
  const { dialect } = sql.backend;
  const batches = (which: string): string =>
    `(SELECT created_at, ${dialect.listLength('history_ids')} AS size FROM ${sql.own.outbox} WHERE ${which} LIMIT ${COUNT_LIMIT})`;
  const events = dialect.number(`least(coalesce(sum(size), 0), ${COUNT_LIMIT})`);
  const [row] = await sql.rows<Status['events']>(
    `SELECT ${events} AS pending, ${ageMs(sql, 'min(created_at)')} AS "oldestPendingMs",
            (SELECT ${events} FROM ${batches('relay_at IS NULL')} unrouted) AS unrouted
     FROM ${batches('relay_at IS NOT NULL ORDER BY relay_at')} pending`,
  );
  return row as Status['events'];
}

/** Each configured webhook, and each other one that still has deliveries. */
export async function readWebhooks(sql: Sql, settings: WebhookSettings[]): Promise<WebhookStatus[]> {
  const configured = settings.map(({ name }) => name);
  const gone = await readGone(sql);
  const webhooks: WebhookStatus[] = [];
  for (const name of [...new Set([...configured, ...(await readStoredNames(sql))])].sort()) {
    const webhook = { name, configured: configured.includes(name), ...(await countDeliveries(sql, name)) };
    const reason = gone.get(name);
    // Like any that have failed, those of a webhook that is gone go nowhere until someone retries them.
    const failed = Math.min(webhook.failed + webhook.pending, COUNT_LIMIT);
    webhooks.push(
      reason === undefined ? webhook : { ...webhook, pending: 0, oldestPendingMs: null, failed, reason },
    );
  }
  return webhooks;
}

/** The webhooks that rest until they are retried, and why. */
async function readGone(sql: Sql): Promise<Map<string, string>> {
  const rests = await sql.rows<{ webhook: string; reason: string }>(
    `SELECT webhook, reason FROM ${sql.own.webhookRests} WHERE until IS NULL`,
  );
  return new Map(rests.map(({ webhook, reason }) => [webhook, reason]));
}

/** It steps through the index from one name to the next, where DISTINCT would read it all. */
async function readStoredNames(sql: Sql, after = ''): Promise<string[]> {
  const [next] = await sql.rows<{ name: string | null }>(
    `SELECT min(webhook) AS name FROM ${sql.own.deliveries} WHERE webhook > $1`,
    after,
  );
  return next?.name ? [next.name, ...(await readStoredNames(sql, next.name))] : [];
}

type Counts = Omit<WebhookStatus, 'name' | 'configured'>;

async function countDeliveries(sql: Sql, webhook: string): Promise<Counts> {
  const summary = (which: string): string =>
    `(SELECT ${sql.backend.dialect.number('count(*)')} AS total, min(history_id) AS oldest, max(reason) AS reason
      FROM (SELECT history_id, reason FROM ${sql.own.deliveries}
            WHERE webhook = $1 AND ${which} ORDER BY retry_at LIMIT ${COUNT_LIMIT}) counted)`;
  const [counts] = await sql.rows<Counts>(
    `SELECT pending.total AS pending,
            (SELECT ${ageMs(sql, 'fired_at')} FROM ${sql.own.history} WHERE id = pending.oldest) AS "oldestPendingMs",
            failed.total AS failed, coalesce(pending.reason, failed.reason) AS reason
     FROM ${summary('retry_at IS NOT NULL')} pending, ${summary('retry_at IS NULL')} failed`,
    webhook,
  );
  return counts as Counts;
}
