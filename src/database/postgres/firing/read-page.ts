import { PAGE_SIZE } from '../../../config/tuning';
import type { Database } from '../../database';
import type { Page, Search } from '../../firing-values';
import { searched } from '../../rule/conditions';
import type { Rule } from '../../rule/rule';
import { inRuleTransaction } from '../../rule/rule-transaction';
import { epochMs, intervalMs } from '../../sql-text';

export async function readPage(db: Database, rule: Rule, search: Search): Promise<Page> {
  const { marginMs, withinMs, limit = PAGE_SIZE, newestFirst = false, after, statementTimeoutMs } = search;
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
          FROM ${table.sql} WHERE ${searched(rule, search)}
            AND ${recent} AND ${after ? onward : 'true'}
          ORDER BY 2 ${order}, 1 ${order} LIMIT ${limit}) ot_page`;
  type Row = { ids: string[]; position: string; nowMs: number; upcoming: Record<string, number> | null };
  const read = async (rows: Promise<Row[]>) => ({ ...((await rows)[0] as Row), readAtMs: performance.now() });
  // A report wants a short page of what may be millions, which outdated statistics would have sorted whole.
  const prelude = [search.where ? 'SET LOCAL enable_sort = off' : `SET LOCAL work_mem = '32MB'`];
  const options = { readOnly: true, statementTimeoutMs, prelude };
  const row = await inRuleTransaction(db, rule, (tx) => read(tx.rows<Row>(text, ...(after ?? []))), options);
  const dueAtMs = new Map(Object.entries(row.upcoming ?? {}));
  return {
    due: row.ids.filter((id) => !dueAtMs.has(id)),
    upcoming: [...dueAtMs].map(([id, ms]) => ({ id, dueAtMs: ms })).sort((a, b) => a.dueAtMs - b.dueAtMs),
    clockAheadMs: row.nowMs - row.readAtMs,
    next: row.ids.length === limit ? [row.position, row.ids[limit - 1] ?? ''] : undefined,
  };
}
