import type { Sql } from '../../database/database';
import { WARNING_KINDS } from '../../firing/release-warnings';
import { COUNT_LIMIT, type ReleaseWarningStatus } from './status-schema';

const LISTED_ROWS = 5;
const REPORTED_MS = 24 * 3600 * 1000;

/** The warnings of the last 24 hours, for each of these rules and each kind that has any. */
export async function readReleaseWarnings(sql: Sql, rules: string[]): Promise<ReleaseWarningStatus[]> {
  const statuses: ReleaseWarningStatus[] = [];
  for (const rule of rules.toSorted()) {
    const counts = await countWarnings(sql, rule);
    for (const kind of WARNING_KINDS.toSorted()) {
      const count = counts[kind] ?? 0;
      if (count > 0) statuses.push({ rule, kind, count, ids: await readLatestRows(sql, rule, kind) });
    }
  }
  return statuses;
}

function latest({ own, backend: { dialect } }: Sql, kind: string, limit: number): string {
  return `(SELECT history_id FROM ${own.releaseWarnings}
           WHERE rule = $1 AND kind = '${kind}' AND fired_at > ${dialect.now} - ${dialect.intervalMs(REPORTED_MS)}
           ORDER BY fired_at DESC LIMIT ${limit}) latest`;
}

async function countWarnings(sql: Sql, rule: string): Promise<Record<string, number | undefined>> {
  const count = sql.backend.dialect.number('count(*)');
  const counts = WARNING_KINDS.map(
    (kind) => `(SELECT ${count} FROM ${latest(sql, kind, COUNT_LIMIT)}) AS ${kind}`,
  );
  const [row = {}] = await sql.rows<Record<string, number>>(`SELECT ${counts.join(', ')}`, rule);
  return row;
}

async function readLatestRows(sql: Sql, rule: string, kind: string): Promise<string[]> {
  const rows = await sql.rows<{ rowId: string }>(
    `SELECT row_id AS "rowId" FROM ${latest(sql, kind, LISTED_ROWS)} JOIN ${sql.own.history} ON id = history_id ORDER BY id DESC`,
    rule,
  );
  return rows.map(({ rowId }) => rowId);
}
