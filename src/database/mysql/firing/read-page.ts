import { PAGE_SIZE } from '../../../config/tuning';
import type { Database } from '../../database';
import type { Cursor, Page, Search } from '../../firing-values';
import { searched } from '../../rule/conditions';
import type { Rule } from '../../rule/rule';
import { selectJson } from '../select-json';
import { epochMs, intervalMs, literal, NOW } from '../sql-text';
import { keyed } from './tables';

export function readPage(db: Database, rule: Rule, search: Search): Promise<Page> {
  const { marginMs, withinMs, limit = PAGE_SIZE, newestFirst = false, after, statementTimeoutMs } = search;
  const { id, deadline, table } = rule;
  const order = newestFirst ? 'DESC' : 'ASC';
  const recent = withinMs === undefined ? 'true' : deadline.notBefore(`(${NOW} - ${intervalMs(withinMs)})`);
  const upcomingAt = `CASE WHEN ${deadline.reachedBy(NOW)} THEN NULL ELSE ${deadline.dueMs} END`;
  const page = `
    SELECT ${id.textSql} AS ot_id, ${deadline.column.sql} AS ot_position, ${marginMs < 0 ? upcomingAt : 'NULL'} AS ot_due
    FROM ${table.sql} WHERE ${searched(rule, search)}
      AND ${recent} AND ${after ? onward(rule, after, newestFirst ? '<' : '>') : 'true'}
    ORDER BY 2 ${order}, ${tieBreak(rule)} ${order} LIMIT ${limit}`;
  const columns = ['ot_id', 'CAST(ot_position AS CHAR)', 'ot_due'];
  return db.transaction(
    async (tx) => {
      const rows = await selectJson<[string, string, number | null]>(tx, columns, `FROM (${page}) ot_page`);
      const upcoming = rows.flatMap(([id, , dueAtMs]) => (dueAtMs === null ? [] : { id, dueAtMs }));
      const [clock] =
        upcoming.length > 0 ? await tx.rows<{ ms: number }>(`SELECT ${epochMs(NOW)} AS ms`) : [];
      const clockAheadMs = clock && clock.ms - performance.now();
      const last = rows[limit - 1];
      return {
        due: rows.filter((row) => row[2] === null).map(([id]) => id),
        upcoming: upcoming.sort((a, b) => a.dueAtMs - b.dueAtMs),
        clockAheadMs,
        next: last && [last[1], last[0]],
      };
    },
    { zone: rule.zone, readOnly: true, statementTimeoutMs },
  );
}

/** A single column keeps its own order: the due index ends in it, and a batch then lies together in the table. */
function tieBreak({ id }: Rule): string {
  return id.columns.length === 1 ? id.sql : id.textSql;
}

function onward(rule: Rule, [text, id]: Cursor, beyond: string): string {
  const column = rule.deadline.column.sql;
  // Compared with text, a large number would lose digits.
  const position = /^-?\d+(\.\d+)?$/.test(text) ? text : literal(text);
  const lastId = rule.id.columns.length === 1 ? keyed(rule).key.list([id]).sql : literal(id);
  return `${column} ${beyond}= ${position} AND (${column} ${beyond} ${position} OR ${tieBreak(rule)} ${beyond} ${lastId})`;
}
