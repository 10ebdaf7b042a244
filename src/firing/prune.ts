import type { Database } from '../database/database';
import { intervalMs } from '../database/sql-text';
import { eligible, LOOK_BACK_MS, unindexed, unmarked } from '../rules/conditions';
import { inRuleTransaction } from '../rules/rule-transaction';
import type { Rule } from '../rules/rule';

const CHUNK = 5000;
/** Markers outlive the sweep's look-back by far, whatever the retention. */
const MARKERS_KEPT_MS = 7 * LOOK_BACK_MS;

/** Deletes history older than the retention, except where its event is still on its way. */
export async function pruneHistory(db: Database, retentionMs: number, signal: AbortSignal): Promise<void> {
  const cutoff = `now() - ${intervalMs(retentionMs)}`;
  await db.run(`DELETE FROM ${db.own.outbox} WHERE relay_at IS NULL AND created_at < ${cutoff}`);
  // Ids rise with time, so the walk ends at the first chunk that holds a recent row.
  let after: bigint | undefined = 0n;
  while (after !== undefined && !signal.aborted) {
    const [chunk]: { last: bigint | null; allOld: boolean | null }[] = await db.rows(
      `WITH chunk AS (SELECT id, fired_at FROM ${db.own.history} WHERE id > $1 ORDER BY id LIMIT ${CHUNK}),
       pruned AS (
         DELETE FROM ${db.own.history} WHERE id = ANY(ARRAY(
           SELECT id FROM chunk WHERE fired_at < ${cutoff}
             AND NOT EXISTS (SELECT FROM ${db.own.outbox} WHERE created_at = fired_at AND relay_at IS NOT NULL)
             AND NOT EXISTS (SELECT FROM ${db.own.deliveries} WHERE history_id = id AND retry_at IS NOT NULL))))
       SELECT max(id) AS last, bool_and(fired_at < ${cutoff}) AS "allOld" FROM chunk`,
      after,
    );
    after = chunk?.allOld ? (chunk.last ?? undefined) : undefined;
  }
}

/** Deletes old markers, and in the same statement bars the rule from every deadline that they covered. */
export async function pruneMarkers(db: Database, rule: Rule, retentionMs: number): Promise<void> {
  const ageMs = Math.max(retentionMs, MARKERS_KEPT_MS) + rule.definition.due.offsetMs;
  const unfired = rule.definition.due.offset ? await earliestUnfired(db, rule, ageMs) : null;
  await db.run(
    `WITH pruned AS (
       DELETE FROM ${db.own.markers}
       WHERE rule = $1 AND due_value < least(extract(epoch FROM now() - ${intervalMs(ageMs)}), $2::numeric) RETURNING due_value)
     INSERT INTO ${db.own.ruleStates} (rule, pruned_up_to) SELECT $1, max(due_value) FROM pruned HAVING count(*) > 0
     ON CONFLICT (rule) DO UPDATE SET pruned_up_to = greatest(rule_states.pruned_up_to, excluded.pruned_up_to)`,
    rule.name,
    unfired,
  );
}

/**
 * The least due value among rows that have not fired, and whose deadlines are recent or ahead. With a timeout from SQL
 * that can be far older than the markers of other rows, and pruning those would bar it.
 */
async function earliestUnfired(db: Database, rule: Rule, ageMs: number): Promise<string | null> {
  const { deadline, table } = rule;
  // A row that does not meet `when` today may meet it by its deadline.
  const text = `SELECT min(${deadline.value})::text AS value FROM ${table.sql}
                WHERE ${deadline.notBefore(`(now() - ${intervalMs(ageMs)})`)} AND ${unmarked(rule)}`;
  const [row] = await inRuleTransaction(db, rule, (tx) => tx.rows<{ value: string | null }>(text), {
    readOnly: true,
  });
  return row?.value ?? null;
}

/** The hold, `ot_holds`, still matters: its row waits to fire, at the deadline that it was held for. */
export function holdIsLive(rule: Rule): string {
  // The deadline comes first: where its SQL raises, so must this, or the hold that says so would count as stale.
  const waits = `${rule.deadline.dueMs} IS NOT NULL AND ${rule.deadline.value} = ot_holds.due_value AND ${eligible(rule)} AND ${unmarked(rule)}`;
  // Our own collation would keep the shop's index from being used.
  const ids = `ARRAY[ot_holds.row_id COLLATE "default"]`;
  return `coalesce((SELECT bool_or(${unindexed(waits)}) FROM ${rule.table.sql} WHERE ${rule.id.among(ids)}), false)`;
}

/** A `skip` is kept for the retention, in case its row becomes eligible again with the same deadline. */
export async function pruneHolds(db: Database, rule: Rule, retentionMs: number): Promise<void> {
  await inRuleTransaction(db, rule, (tx) =>
    tx.run(
      `DELETE FROM ${db.own.holds} ot_holds
       WHERE ot_holds.rule = $1 AND NOT ${holdIsLive(rule)}
         AND (ot_holds.state <> 'skipped' OR ot_holds.updated_at < now() - ${intervalMs(retentionMs)})`,
      rule.name,
    ),
  );
}
