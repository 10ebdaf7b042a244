import { QUEUE_AFTER_ATTEMPTS, RETRY_BATCH, RETRY_CLAIM_MS } from '../config/tuning';
import type { Database, Sql } from '../database/database';
import { epochMs, intervalMs } from '../database/sql-text';
import { paused } from '../database/rule/conditions';
import type { Rule } from '../database/rule/rule';
import type { Source } from './source';

/** Each kind is retried apart from the others: rows that met a lock, rows that keep meeting one, and the rest. */
export type RetryKind = 'locked' | 'stuck' | 'failed';

const KIND = `CASE WHEN state <> 'locked' THEN 'failed' WHEN attempts < ${QUEUE_AFTER_ATTEMPTS} THEN 'locked' ELSE 'stuck' END`;

export interface Retries {
  ids: string[];
  source: Source;
  /** When the claim ends. A hold that still ends then has not been renewed since. */
  claim: Date;
}

/** How long until the next back-off of each kind ends. Empty while firing is paused. */
export function nextRetries(sql: Sql, rule: Rule): Promise<{ kind: RetryKind; waitMs: number }[]> {
  return sql.rows(
    `SELECT ${KIND} AS kind, ${epochMs('min(until) - now()')} AS "waitMs" FROM ${rule.own.holds}
     WHERE rule = $1 AND until IS NOT NULL AND NOT ${paused(rule)} GROUP BY 1`,
    rule.name,
  );
}

/** Claims a batch of rows whose back-off has ended, those with the fewest attempts first. */
export async function claimRetries(sql: Sql, { name, own }: Rule, kind: RetryKind): Promise<Retries[]> {
  const groups = await sql.rows<{ ids: string[]; source: Source; claimMs: number }>(
    `WITH claimed AS (
       UPDATE ${own.holds} SET until = date_trunc('milliseconds', now()) + ${intervalMs(RETRY_CLAIM_MS)},
         state = CASE WHEN state IN ('confirmed', 'skipped') THEN 'unconfirmed' ELSE state END
       WHERE rule = $1 AND row_id = ANY(ARRAY(
         SELECT row_id FROM ${own.holds} WHERE rule = $1 AND until <= now() AND ${KIND} = $2
         ORDER BY attempts, until LIMIT ${RETRY_BATCH} FOR UPDATE SKIP LOCKED))
       RETURNING row_id, source, until)
     SELECT json_agg(row_id) AS ids, coalesce(source, 'sweep') AS source, ${epochMs('min(until)')} AS "claimMs"
     FROM claimed GROUP BY 2`,
    name,
    kind,
  );
  return groups.map(({ claimMs, ...group }) => ({ ...group, claim: new Date(claimMs) }));
}

/** Deletes the holds that a retry has not renewed: their rows have fired, or are no longer due. */
export async function endRetries(db: Database, rule: Rule, ids: string[], claim: Date): Promise<void> {
  await db.transaction(({ models }) =>
    models.hold.deleteMany({ where: { rule: rule.name, rowId: { in: ids }, until: claim } }),
  );
}
