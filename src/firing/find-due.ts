import { PAGE_SIZE, POLLER_BATCH } from '../config/tuning';
import type { Database } from '../database/database';
import { classify } from '../database/errors';
import { epochMs, intervalMs } from '../database/sql-text';
import { awaitingFiring, paused } from '../database/rule/conditions';
import type { Rule } from '../database/rule/rule';
import { inRuleTransaction } from '../database/rule/rule-transaction';
import { despiteFailedRows, unjudged } from './despite-bad-rows';
import type { Engine } from './engine';
import { readRowStates } from './row-state';
import type { Source } from './source';

/** The last row of a page: its due column as text, and its id. */
type Cursor = [position: string, id: string];

export interface Search {
  /** How long ago the deadline must have passed. A negative margin also lists upcoming rows. */
  marginMs: number;
  /** Only rows that fell due within this time. */
  withinMs?: number;
  limit?: number;
  newestFirst?: boolean;
  /** For a rule without `set`, search all the way back to its `since`, and not only the last day. */
  backToSince?: boolean;
  after?: Cursor;
}

export interface Page {
  due: string[];
  /** Earliest first, each with its deadline by `performance.now()`. That errs on the late side. */
  upcoming: { id: string; atMs: number }[];
  /** Where the page is full. */
  next?: Cursor;
}

/**
 * A page of the rows that await firing, by deadline and key, so that a pass meets no row twice. It locks nothing.
 * Rows on which the shop's SQL raises would fail every search, so it sets them aside as it meets them.
 */
export async function findDue(engine: Engine, rule: Rule, search: Search, source: Source): Promise<Page> {
  let candidates: Page | undefined;
  for (;;) {
    try {
      return await despiteFailedRows(rule, (asked) => readPage(engine.db, asked, search));
    } catch (error) {
      if (classify(error) !== 'row' || (candidates && !candidates.next)) throw error;
    }
    // From the newest: that is where a bad row has just fallen due.
    const nextSearch = { ...search, limit: undefined, newestFirst: true, after: candidates?.next };
    candidates = await readPage(engine.db, unjudged(rule), nextSearch);
    const ids = [...candidates.upcoming.map(({ id }) => id), ...candidates.due];
    while (ids.length > 0) await readRowStates(engine, rule, ids.splice(0, POLLER_BATCH), source);
  }
}

async function readPage(db: Database, rule: Rule, search: Search): Promise<Page> {
  const { marginMs, withinMs, limit = PAGE_SIZE, newestFirst = false, after } = search;
  const { id, deadline, table } = rule;
  const [order, beyond, last] = newestFirst ? ['DESC', '<', 'min'] : ['ASC', '>', 'max'];
  const [column, position] = [deadline.column.sql, `$1::${deadline.column.type}`];
  const onward = `${column} ${beyond}= ${position} AND (${column} ${beyond} ${position} OR ${id.textSql} ${beyond} $2)`;
  const recent = withinMs === undefined ? 'true' : deadline.notBefore(`(now() - ${intervalMs(withinMs)})`);
  const upcomingAt = `CASE WHEN ${deadline.reachedBy('now()')} THEN NULL ELSE ${deadline.dueMs} END`;
  // As one row, because Prisma copies each row several times.
  const text = `
    SELECT coalesce(json_agg(id), '[]') AS ids, ${last}(position)::text AS position, ${epochMs('clock_timestamp()')} AS "nowMs",
           json_object_agg(id, due) FILTER (WHERE due IS NOT NULL) AS upcoming
    FROM (SELECT ${id.textSql} AS id, ${column} AS position, ${marginMs < 0 ? upcomingAt : 'NULL::float8'} AS due
          FROM ${table.sql} WHERE ${awaitingFiring(rule, marginMs, search.backToSince)} AND NOT ${paused(rule)} 
            AND ${recent} AND ${after ? onward : 'true'}
          ORDER BY 2 ${order}, 1 ${order} LIMIT ${limit}) ot_page`;
  type Row = { ids: string[]; position: string; nowMs: number; upcoming: Record<string, number> | null };
  const read = async (rows: Promise<Row[]>) => ({ ...((await rows)[0] as Row), readAtMs: performance.now() });
  const options = { readOnly: true, prelude: [`SET LOCAL work_mem = '32MB'`] };
  const row = await inRuleTransaction(db, rule, (tx) => read(tx.rows<Row>(text, ...(after ?? []))), options);
  const dueAtMs = new Map(Object.entries(row.upcoming ?? {}));
  return {
    due: row.ids.filter((id) => !dueAtMs.has(id)),
    upcoming: [...dueAtMs]
      .map(([id, ms]) => ({ id, atMs: ms - row.nowMs + row.readAtMs }))
      .sort((a, b) => a.atMs - b.atMs),
    next: row.ids.length === limit ? [row.position, row.ids[limit - 1] ?? ''] : undefined,
  };
}
