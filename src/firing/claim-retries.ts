import type { Sql } from '../database/database';
import { paused } from '../database/rule/conditions';
import type { Rule } from '../database/rule/rule';
import type { RetryKind } from '../database/store';
import { RETRY_KIND } from '../database/store-sql';

/** How long until the next back-off of each kind ends. Empty while firing is paused. */
export function nextRetries(sql: Sql, rule: Rule): Promise<{ kind: RetryKind; waitMs: number }[]> {
  const { epochMs, now } = rule.dialect;
  return sql.rows(
    `SELECT ${RETRY_KIND} AS kind, ${epochMs('min(until)')} - ${epochMs(now)} AS "waitMs" FROM ${rule.own.holds}
     WHERE rule = $1 AND until IS NOT NULL AND NOT ${paused(rule)} GROUP BY 1`,
    rule.name,
  );
}

/** Deletes the holds that a retry has not renewed: their rows have fired, or are no longer due. */
export async function endRetries(
  sql: Sql,
  { name, own, dialect }: Rule,
  ids: string[],
  claim: Date,
): Promise<void> {
  const { deleteByKey, oneOf, list, fromEpochMs } = dialect;
  await sql.run(
    `${deleteByKey(own.holds)}
     WHERE rule = $1 AND ${oneOf('row_id', '$2', 'text')} AND until = ${fromEpochMs(String(claim.getTime()))}
       AND state <> 'skipped'`,
    name,
    list(ids),
  );
}
