import type { Database, Sql } from '../database/database';
import { deleteWhere } from '../database/delete-where';
import { LOOK_BACK_MS, unmarked } from '../database/rule/conditions';
import type { Rule } from '../database/rule/rule';
import { inRuleTransaction } from '../database/rule/rule-transaction';
import { dropDeadHolds, pagesOfHolds } from './live-holds';

const CHUNK = 5000;
/** Markers outlive the sweep's look-back by far, whatever the retention. */
const MARKERS_KEPT_MS = 7 * LOOK_BACK_MS;

/** Deletes history older than the retention, except where its event is still on its way. */
export async function pruneHistory(db: Database, retentionMs: number, signal: AbortSignal): Promise<void> {
  const { now, intervalMs, deleteByKey, oneOf, list } = db.backend.dialect;
  const cutoff = `${now} - ${intervalMs(retentionMs)}`;
  await deleteWhere(
    db,
    { table: db.own.outbox, column: 'id', type: 'bigint' },
    `relay_at IS NULL AND created_at < ${cutoff}`,
  );
  // Ids rise with time, so the walk ends at the first chunk that holds a recent row.
  for (let after: bigint | undefined = 0n; after !== undefined && !signal.aborted;) {
    const { ids, next } = await findPrunable(db, after, cutoff);
    if (ids.length > 0)
      await db.run(`${deleteByKey(db.own.history)} WHERE ${oneOf('id', '$1', 'bigint')}`, list(ids));
    after = next;
  }
}

/** In the chunk of history after this id. `next` is the chunk's last id, where all of it is old. */
async function findPrunable(
  sql: Sql,
  after: bigint,
  cutoff: string,
): Promise<{ ids: string[]; next?: bigint }> {
  const { history, outbox, deliveries } = sql.own;
  const { text, number } = sql.backend.dialect;
  const chunk = `(SELECT id, fired_at FROM ${history} WHERE id > $1 ORDER BY id LIMIT ${CHUNK}) chunk`;
  const [range] = await sql.rows<{ last: string | null; recent: number }>(
    `SELECT ${text('max(id)')} AS last, ${number(`count(CASE WHEN fired_at >= ${cutoff} THEN 1 END)`)} AS recent FROM ${chunk}`,
    after,
  );
  if (!range?.last) return { ids: [] };
  const rows = await sql.rows<{ id: string }>(
    `SELECT ${text('id')} AS id FROM ${chunk} WHERE fired_at < ${cutoff}
       AND NOT EXISTS (SELECT 1 FROM ${outbox} WHERE created_at = fired_at AND relay_at IS NOT NULL)
       AND NOT EXISTS (SELECT 1 FROM ${deliveries} WHERE history_id = chunk.id AND retry_at IS NOT NULL)`,
    after,
  );
  return { ids: rows.map(({ id }) => id), next: range.recent === 0 ? BigInt(range.last) : undefined };
}

/** Bars the rule from every deadline that its old markers cover, and only then deletes them. */
export async function pruneMarkers(db: Database, rule: Rule, retentionMs: number): Promise<void> {
  const { markers, holds, ruleStates } = db.own;
  const { now, epochMs, text, onConflict, deleteByKey } = rule.dialect;
  const ageMs = Math.max(retentionMs, MARKERS_KEPT_MS) + rule.definition.due.offsetMs;
  const unfired = rule.definition.due.offset ? await earliestUnfired(db, rule, ageMs) : null;
  const postponed = `SELECT min(ot_hold.due_value) FROM ${holds} ot_hold
                     WHERE ot_hold.rule = $1 AND ot_hold.postponed_until IS NOT NULL AND ot_hold.until IS NOT NULL`;
  const [old] = await db.rows<{ latest: string | null }>(
    `SELECT ${text('max(due_value)')} AS latest FROM ${markers}
     WHERE rule = $1 AND due_value < (${epochMs(now)} - ${ageMs}) / 1000 AND coalesce(due_value < $2, true)
       AND coalesce(due_value < (${postponed}), true)`,
    rule.name,
    unfired,
  );
  if (!old?.latest) return;
  await db.run(
    `INSERT INTO ${ruleStates} (rule, pruned_up_to) VALUES ($1, $2) ${onConflict('rule')}
     pruned_up_to = CASE WHEN ${ruleStates}.pruned_up_to > $2 THEN ${ruleStates}.pruned_up_to ELSE $2 END`,
    rule.name,
    old.latest,
  );
  await db.run(`${deleteByKey(markers)} WHERE rule = $1 AND due_value <= $2`, rule.name, old.latest);
}

/**
 * The least due value among rows that have not fired, and whose deadlines are recent or ahead. With a timeout from SQL
 * that can be far older than the markers of other rows, and pruning those would bar it.
 */
async function earliestUnfired(db: Database, rule: Rule, ageMs: number): Promise<string | null> {
  const { deadline, table, dialect } = rule;
  // A row that does not meet `when` today may meet it by its deadline.
  const text = `SELECT ${dialect.text(`min(${deadline.value})`)} AS value FROM ${table.sql}
                WHERE ${deadline.notBefore(`(${dialect.now} - ${dialect.intervalMs(ageMs)})`)} AND ${unmarked(rule)}`;
  const [row] = await inRuleTransaction(db, rule, (tx) => tx.rows<{ value: string | null }>(text), {
    readOnly: true,
  });
  return row?.value ?? null;
}

/** A `skip` is kept for the retention, in case its row becomes eligible again with the same deadline. One with an end is left to the retrier. */
export async function pruneHolds(db: Database, rule: Rule, retentionMs: number): Promise<void> {
  const { now, intervalMs } = rule.dialect;
  const mayGo = `(state <> 'skipped' OR (until IS NULL AND updated_at < ${now} - ${intervalMs(retentionMs)}))`;
  for await (const ids of pagesOfHolds(db, rule, mayGo)) {
    await inRuleTransaction(db, rule, (tx) => dropDeadHolds(tx, rule, ids, mayGo));
  }
}
