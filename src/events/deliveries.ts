import type { Sql } from '../database/database';

/** `$1` is the webhook, and `$2` the list of history ids. */
function named({ backend }: Sql): string {
  return `webhook = $1 AND ${backend.dialect.oneOf('history_id', '$2', 'bigint')}`;
}

export async function giveBackDeliveries(sql: Sql, webhook: string, historyIds: string[]): Promise<void> {
  const { byKey, list, now } = sql.backend.dialect;
  await sql.run(
    `UPDATE ${byKey(sql.own.deliveries)} SET retry_at = ${now} WHERE ${named(sql)}`,
    webhook,
    list(historyIds),
  );
}

export async function removeDelivered(sql: Sql, webhook: string, historyIds: string[]): Promise<void> {
  if (historyIds.length === 0) return;
  const { deleteByKey, list } = sql.backend.dialect;
  await sql.run(`${deleteByKey(sql.own.deliveries)} WHERE ${named(sql)}`, webhook, list(historyIds));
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
  const { byKey, list, now, intervalMs, number } = sql.backend.dialect;
  const ofEach = (value: (attempt: FailedAttempt, position: number) => string): string =>
    `CASE history_id ${attempts.map((each, position) => `WHEN ${BigInt(each.historyId)} THEN ${value(each, position)}`).join(' ')} END`;
  await sql.run(
    `UPDATE ${byKey(sql.own.deliveries)}
     SET attempts = attempts + 1, reason = ${ofEach((_, position) => `$${position + 3}`)},
         retry_at = ${now} + ${intervalMs(number(ofEach(({ waitMs }) => String(waitMs))))}
     WHERE ${named(sql)}`,
    webhook,
    list(attempts.map(({ historyId }) => historyId)),
    ...attempts.map(({ reason }) => reason),
  );
}

/** No replica sends to the webhook for this long, or with `null` until someone retries it. A longer rest stands. */
export async function restWebhook(
  sql: Sql,
  webhook: string,
  restMs: number | null,
  reason: string,
): Promise<void> {
  const { onConflict, now, intervalMs } = sql.backend.dialect;
  const rests = sql.own.webhookRests;
  const until = restMs === null ? 'NULL' : `${now} + ${intervalMs(restMs)}`;
  const isLonger = `${rests}.until ${restMs === null ? 'IS NOT NULL' : `< ${until}`}`;
  await sql.run(
    `INSERT INTO ${rests} (webhook, until, reason) VALUES ($1, ${until}, $2) ${onConflict('webhook')}
     reason = CASE WHEN ${isLonger} THEN $2 ELSE ${rests}.reason END,
     until = CASE WHEN ${isLonger} THEN ${until} ELSE ${rests}.until END`,
    webhook,
    reason,
  );
}
