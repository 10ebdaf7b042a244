import type { Database, Sql } from '../../database/database';
import { arrayValue, epochMs, intervalMs } from '../../database/sql-text';
import { unindexed } from '../../database/rule/conditions';
import type { Rule } from '../../database/rule/rule';
import { inRuleTransaction } from '../../database/rule/rule-transaction';

/** How long `status` names a late payment. A shop that honours one leaves its row as it is, and the problem must end. */
const REPORTED_MS = 24 * 3600 * 1000;

/** History ids above `afterId`, up to and with `lastId`. */
export interface IdRange {
  afterId: bigint;
  lastId: bigint;
}

export interface Close {
  rowId: string;
  dueAtMs: number | null;
  closedAtMs: number;
  /** JSON text. */
  data: string | null;
}

export async function readHistoryRange(sql: Sql): Promise<IdRange> {
  const [range] = await sql.rows<IdRange>(
    `SELECT coalesce(min(id) - 1, 0) AS "afterId", coalesce(max(id), 0) AS "lastId" FROM ${sql.own.history}`,
  );
  return range as IdRange;
}

/** Of the first history row from this id on. */
export async function isOlderThan(sql: Sql, id: bigint, ageMs: number): Promise<boolean> {
  const [row] = await sql.rows<{ older: boolean }>(
    `SELECT fired_at < now() - ${intervalMs(ageMs)} AS older FROM ${sql.own.history} WHERE id >= $1 ORDER BY id LIMIT 1`,
    id,
  );
  return row?.older ?? false;
}

/** The rows that the rule closed within `ageMs`, among the next `limit` history rows of any rule. */
export async function readCloses(
  sql: Sql,
  rule: string,
  { afterId, ageMs, limit }: { afterId: bigint; ageMs: number; limit: number },
): Promise<{ rowIds: string[]; lastId: bigint; full: boolean }> {
  const [page] = await sql.rows<{ rowIds: string[] | null; lastId: bigint | null; full: boolean }>(
    `SELECT json_agg(row_id) FILTER (WHERE rule = $1 AND fired_at >= now() - ${intervalMs(ageMs)}) AS "rowIds",
            max(id) AS "lastId", count(*) = ${limit} AS full
     FROM (SELECT id, rule, row_id, fired_at FROM ${sql.own.history} WHERE id > $2 ORDER BY id LIMIT ${limit}) page`,
    rule,
    afterId,
  );
  return { rowIds: page?.rowIds ?? [], lastId: page?.lastId ?? afterId, full: page?.full ?? false };
}

/** Those of the rows that meet the condition. It locks nothing. */
export async function findPaidRows(db: Database, rule: Rule, when: string, ids: string[]): Promise<string[]> {
  const text = `SELECT ${rule.id.textSql} AS id FROM ${rule.table.sql}
                WHERE ${rule.id.among('$1')} AND ${unindexed(`(${when})`)}`;
  const read = (tx: Sql) => tx.rows<{ id: string }>(text, arrayValue(ids));
  return (await inRuleTransaction(db, rule, read, { readOnly: true })).map(({ id }) => id);
}

/**
 * Marks these rows' closes as paid late, and gives those that were not marked before. Only a row's latest close
 * counts, or one that was reopened and closed again would be reported twice for one payment.
 */
export function markPaidLate(tx: Sql, rule: string, rowIds: string[], range: IdRange): Promise<Close[]> {
  return tx.rows(
    `WITH latest AS (
       SELECT DISTINCT ON (row_id) id, row_id, due_at, fired_at, data FROM ${tx.own.history}
       WHERE row_id = ANY($2::text[]) AND rule = $1 ORDER BY row_id, id DESC),
     marked AS (
       INSERT INTO ${tx.own.latePayments} (history_id, rule, row_id)
       SELECT id, $1, row_id FROM latest WHERE id > $3 AND id <= $4 ORDER BY id
       ON CONFLICT DO NOTHING RETURNING history_id)
     SELECT row_id AS "rowId", ${epochMs('due_at')} AS "dueAtMs", ${epochMs('fired_at')} AS "closedAtMs", data
     FROM latest JOIN marked ON history_id = id ORDER BY id`,
    rule,
    arrayValue(rowIds),
    range.afterId,
    range.lastId,
  );
}

/** The rows whose late payment was noticed lately, the latest first. */
export async function readNoticed(sql: Sql, rule: string, limit: number): Promise<string[]> {
  const rows = await sql.rows<{ id: string }>(
    `SELECT row_id AS id FROM ${sql.own.latePayments}
     WHERE rule = $1 AND noticed_at >= now() - ${intervalMs(REPORTED_MS)} ORDER BY noticed_at DESC LIMIT ${limit}`,
    rule,
  );
  return rows.map(({ id }) => id);
}

/** A mark goes only after its close has left history, so that no scan can find that close again. */
export async function pruneMarks(sql: Sql, rule: string): Promise<void> {
  await sql.run(
    `DELETE FROM ${sql.own.latePayments} WHERE rule = $1 AND noticed_at < now() - ${intervalMs(REPORTED_MS)}
       AND NOT EXISTS (SELECT FROM ${sql.own.history} WHERE id = history_id)`,
    rule,
  );
}
