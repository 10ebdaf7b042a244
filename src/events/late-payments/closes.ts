import type { Database, Sql, Transaction } from '../../database/database';
import { deleteWhere } from '../../database/delete-where';
import { named, unindexed } from '../../database/rule/conditions';
import type { Rule } from '../../database/rule/rule';
import { inRuleTransaction } from '../../database/rule/rule-transaction';

/** How long `status` names a late payment. A shop that honours one leaves its row as it is, and the problem must end. */
const REPORTED_MS = 24 * 3600 * 1000;

/** Batches that were written at the same moment have this many ids interleaved. */
const INTERLEAVED = 5000n;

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

/** History has no index on its time, but its ids rise with it, so a binary search finds an id before all of this age. */
export async function findStart(sql: Sql, ageMs: number): Promise<bigint> {
  let { afterId: low, lastId: high } = await readHistoryRange(sql);
  while (high - low > INTERLEAVED) {
    const middle = (low + high) / 2n;
    if (await isOlderThan(sql, middle, ageMs)) low = middle;
    else high = middle;
  }
  return low - INTERLEAVED;
}

async function readHistoryRange(sql: Sql): Promise<IdRange> {
  const { text } = sql.backend.dialect;
  const [range] = await sql.rows<{ low: string | null; high: string | null }>(
    `SELECT ${text('min(id)')} AS low, ${text('max(id)')} AS high FROM ${sql.own.history}`,
  );
  return { afterId: BigInt(range?.low ?? 1) - 1n, lastId: BigInt(range?.high ?? 0) };
}

/** Of the first history row from this id on. */
async function isOlderThan(sql: Sql, id: bigint, ageMs: number): Promise<boolean> {
  const [row] = await sql.rows<{ older: unknown }>(
    `SELECT fired_at < ${ago(sql, ageMs)} AS older FROM ${sql.own.history} WHERE id >= $1 ORDER BY id LIMIT 1`,
    id,
  );
  return Boolean(row?.older);
}

/** The rows that the rule closed within `ageMs`, among the next `limit` history rows of any rule. */
export async function readCloses(
  sql: Sql,
  rule: string,
  { afterId, ageMs, limit }: { afterId: bigint; ageMs: number; limit: number },
): Promise<{ rowIds: string[]; lastId: bigint; full: boolean }> {
  const { jsonRows, text } = sql.backend.dialect;
  const [page] = await sql.rows<{ json: string; last: string | null }>(
    `SELECT ${jsonRows([`CASE WHEN rule = $1 AND fired_at >= ${ago(sql, ageMs)} THEN row_id END`])} AS json,
            ${text('max(id)')} AS last
     FROM (SELECT id, rule, row_id, fired_at FROM ${sql.own.history} WHERE id > $2 ORDER BY id LIMIT ${limit}) page`,
    rule,
    afterId,
  );
  const rows = (JSON.parse(page?.json ?? '[]') as [string | null][]).flat();
  return {
    rowIds: rows.filter((id) => id !== null),
    lastId: BigInt(page?.last ?? afterId),
    full: rows.length === limit,
  };
}

/** Those of the rows that meet the condition. It locks nothing. */
export async function findPaidRows(db: Database, rule: Rule, when: string, ids: string[]): Promise<string[]> {
  const text = `SELECT ${rule.id.textSql} AS id FROM ${rule.id.from}
                WHERE ${named(rule)} AND ${unindexed(`(${when})`)}`;
  const read = (tx: Sql) => tx.rows<{ id: string }>(text, rule.id.list(ids));
  return (await inRuleTransaction(db, rule, read, { readOnly: true })).map(({ id }) => id);
}

/**
 * Marks these rows' closes as paid late, and gives those that were not marked before. Only a row's latest close
 * counts, or one that was reopened and closed again would be reported twice for one payment.
 */
export async function markPaidLate(
  tx: Transaction,
  rule: string,
  rowIds: string[],
  range: IdRange,
): Promise<Close[]> {
  const { history, latePayments } = tx.own;
  const { text, oneOf, list, byKey, epochMs } = tx.backend.dialect;
  const unmarked = `NOT EXISTS (SELECT 1 FROM ${latePayments} WHERE history_id = id)`;
  const latest = await tx.rows<{ id: string }>(
    `SELECT ${text('id')} AS id FROM (
       SELECT max(id) AS id FROM ${history} WHERE ${oneOf('row_id', '$2', 'text')} AND rule = $1 GROUP BY row_id) latest
     WHERE id > $3 AND id <= $4 AND ${unmarked}`,
    rule,
    list(rowIds),
    range.afterId,
    range.lastId,
  );
  if (latest.length === 0) return [];
  const ids = list(latest.map(({ id }) => id));
  const closes = `FROM ${byKey(history)} WHERE ${oneOf('id', '$1', 'bigint')}`;
  // A replica that is on the same page waits here, and its next statement sees our marks.
  await tx.rows(`SELECT rule ${closes} ORDER BY id FOR UPDATE`, ids);
  const marked = await tx.rows<Close & { historyId: string }>(
    `SELECT ${text('id')} AS "historyId", row_id AS "rowId", ${epochMs('due_at')} AS "dueAtMs",
            ${epochMs('fired_at')} AS "closedAtMs", data ${closes} AND ${unmarked} ORDER BY id`,
    ids,
  );
  await tx.run(
    `INSERT INTO ${latePayments} (history_id, rule, row_id) SELECT id, rule, row_id ${closes}`,
    list(marked.map(({ historyId }) => historyId)),
  );
  return marked;
}

/** The rows whose late payment was noticed lately, the latest first. */
export async function readNoticed(sql: Sql, rule: string, limit: number): Promise<string[]> {
  const rows = await sql.rows<{ id: string }>(
    `SELECT row_id AS id FROM ${sql.own.latePayments}
     WHERE rule = $1 AND noticed_at >= ${ago(sql, REPORTED_MS)} ORDER BY noticed_at DESC LIMIT ${limit}`,
    rule,
  );
  return rows.map(({ id }) => id);
}

/** A mark goes only after its close has left history, so that no scan can find that close again. */
export async function pruneMarks(sql: Sql, rule: string): Promise<void> {
  const { literal } = sql.backend.dialect;
  await deleteWhere(
    sql,
    { table: sql.own.latePayments, column: 'history_id', type: 'bigint' },
    `rule = ${literal(rule)} AND noticed_at < ${ago(sql, REPORTED_MS)}
     AND NOT EXISTS (SELECT 1 FROM ${sql.own.history} WHERE id = history_id)`,
  );
}

function ago({ backend: { dialect } }: Sql, ms: number): string {
  return `${dialect.now} - ${dialect.intervalMs(ms)}`;
}
