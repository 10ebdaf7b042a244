import type { Sql } from '../../database/database';

const MINUTE_MS = 60_000;
/** The most history rows that are read, shared among the minutes that have any. */
const BUDGET = 24_000;
/** A minute with more than its share is sampled in this many evenly spaced runs of ids. */
const RUNS = 40;
const IDS_AT_ONCE = 2000;

export interface Firing {
  rule: string;
  source: string;
  event: string | null;
  lateMs: number | null;
}

export interface MinuteSample {
  atMs: number;
  /** How many firings each of these stands for. */
  weight: number;
  firings: Firing[];
}

/** The firings of the latest minutes, this one last. */
export async function sampleHistory(sql: Sql, count: number): Promise<MinuteSample[]> {
  const { nowMs, first, end } = await readExtent(sql);
  const minutes = Array.from(
    { length: count },
    (_, index) => (Math.floor(nowMs / MINUTE_MS) - count + 1 + index) * MINUTE_MS,
  );
  const starts = await findStarts(sql, minutes, first, end);
  const spans = starts.map((start, index) => ({
    start,
    size: Math.max((starts[index + 1] ?? end) - start, 0),
  }));
  const runLength = Math.floor(BUDGET / RUNS / Math.max(spans.filter(({ size }) => size > 0).length, 1));
  const picked = spans.map(({ start, size }) => pickIds(start, size, runLength));
  const firings = await readFirings(sql, picked.flat());
  return picked.map((ids, index) => ({
    atMs: minutes[index] ?? 0,
    weight: ids.length > 0 ? (spans[index]?.size ?? 0) / ids.length : 1,
    firings: ids.flatMap((id) => firings.get(id) ?? []),
  }));
}

/**
 * History has no index on its time, because every firing would pay for it. Its ids rise with time, so a binary
 * search over the primary key finds where each minute starts. All the searches take each step together.
 */
async function findStarts(sql: Sql, minutes: number[], first: number, end: number): Promise<number[]> {
  const searches = minutes.map((atMs) => ({ atMs, low: first, high: end }));
  const middleOf = ({ low, high }: (typeof searches)[number]): number => Math.floor((low + high) / 2);
  for (let open = searches; (open = open.filter(({ low, high }) => low < high)).length > 0;) {
    const times = await readTimesFrom(sql, [...new Set(open.map(middleOf))]);
    for (const search of open) {
      const middle = middleOf(search);
      if ((times.get(middle) ?? Infinity) < search.atMs) search.low = middle + 1;
      else search.high = middle;
    }
  }
  return searches.map(({ low }) => low);
}

function pickIds(start: number, size: number, runLength: number): number[] {
  const run = (from: number, length: number): number[] => Array.from({ length }, (_, index) => from + index);
  if (size <= runLength * RUNS) return run(start, size);
  return run(0, RUNS).flatMap((index) => run(start + Math.floor((size * index) / RUNS), runLength));
}

async function readExtent(sql: Sql): Promise<{ nowMs: number; first: number; end: number }> {
  const { number, epochMs, now } = sql.backend.dialect;
  const [row] = await sql.rows<{ nowMs: number; first: number | null; last: number | null }>(
    `SELECT ${epochMs(now)} AS "nowMs", ${number('min(id)')} AS "first", ${number('max(id)')} AS "last" FROM ${sql.own.history}`,
  );
  return { nowMs: row?.nowMs ?? 0, first: row?.first ?? 0, end: (row?.last ?? -1) + 1 };
}

/** For each id, when the first entry from there on was written. */
async function readTimesFrom(sql: Sql, ids: number[]): Promise<Map<number, number | null | undefined>> {
  const time = sql.backend.dialect.epochMs('fired_at');
  const probes = ids.map(
    (id) => `(SELECT ${time} FROM ${sql.own.history} WHERE id >= ${id} ORDER BY id LIMIT 1) AS from_${id}`,
  );
  const [row] = await sql.rows<Record<string, number | null>>(`SELECT ${probes.join(', ')}`);
  return new Map(ids.map((id) => [id, row?.[`from_${id}`]]));
}

async function readFirings(sql: Sql, ids: number[]): Promise<Map<number, Firing>> {
  const { jsonRows, epochMs, oneOf, list } = sql.backend.dialect;
  const columns = ['id', 'rule', 'source', 'event', `${epochMs('fired_at')} - ${epochMs('due_at')}`];
  const firings = new Map<number, Firing>();
  for (let at = 0; at < ids.length; at += IDS_AT_ONCE) {
    const some = ids.slice(at, at + IDS_AT_ONCE);
    const [row] = await sql.rows<{ firings: string }>(
      // Without the range, Postgres would rather read the whole table than look up so many ids.
      `SELECT ${jsonRows(columns)} AS firings FROM ${sql.own.history}
       WHERE ${oneOf('id', '$1', 'bigint')} AND id BETWEEN ${Math.min(...some)} AND ${Math.max(...some)}`,
      list(some.map(String)),
    );
    const rows = JSON.parse(row?.firings ?? '[]') as [number, string, string, string | null, number | null][];
    for (const [id, rule, source, event, lateMs] of rows) firings.set(id, { rule, source, event, lateMs });
  }
  return firings;
}
