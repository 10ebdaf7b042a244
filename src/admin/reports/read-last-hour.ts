import type { Database } from '../../database/database';
import { epochMs } from '../../database/sql-text';
import { FIRING_SOURCES } from '../../firing/source';
import type { LastHour } from './status-schema';
import { timestampOf } from './timestamp';

/** The most history rows that are read, shared among the minutes that have any. */
const BUDGET = 24_000;
/** A minute with more than its share is sampled in this many evenly spaced runs of ids. */
const RUNS = 40;

const firingsBySource = FIRING_SOURCES.map(
  (source) => `'${source}', coalesce(round(sum(weight) FILTER (WHERE source = '${source}')), 0)`,
);
const lateness = (fraction: number): string =>
  `round(percentile_disc(${fraction}) WITHIN GROUP (ORDER BY late_ms))`;

// History has no index on its time, because every firing would pay for it. Its ids rise with time, so a binary
// search over the primary key finds where each minute starts.
const lastHourIn = (history: string): string => `
  WITH RECURSIVE search(minute, low, high) AS (
    SELECT date_trunc('minute', now()) - ago * interval '1 minute',
           (SELECT coalesce(min(id), 0) FROM ${history}),
           (SELECT coalesce(max(id) + 1, 0) FROM ${history})
    FROM generate_series(0, 59) ago
    UNION ALL
    SELECT minute, CASE WHEN earlier THEN middle + 1 ELSE low END, CASE WHEN earlier THEN high ELSE middle END
    FROM search, LATERAL (SELECT (low + high) / 2 AS middle) halfway,
      LATERAL (SELECT fired_at < minute AS earlier FROM ${history}
               WHERE id >= middle ORDER BY id LIMIT 1) probe
    WHERE low < high),
  spans AS (
    SELECT minute, low AS first,
           lead(low, 1, (SELECT max(high) FROM search)) OVER (ORDER BY minute) - low AS size
    FROM search WHERE low = high),
  shares AS (
    SELECT *, ${BUDGET} / ${RUNS} / count(*) OVER () AS run_length FROM spans WHERE size > 0),
  runs AS (
    SELECT minute, first, size AS length, 1 AS weight FROM shares WHERE size <= run_length * ${RUNS}
    UNION ALL
    SELECT minute, first + size * run / ${RUNS}, run_length, size::float8 / (run_length * ${RUNS})
    FROM shares, generate_series(0, ${RUNS} - 1) run WHERE size > run_length * ${RUNS}),
  sample AS MATERIALIZED (
    SELECT minute, weight, entry.* FROM runs,
      LATERAL (SELECT rule, source, event, ${epochMs('fired_at - due_at')} AS late_ms FROM ${history}
               WHERE id >= first AND id < first + length ORDER BY id LIMIT length) entry)
  SELECT
    EXISTS (SELECT FROM runs WHERE weight > 1) AS estimated,
    (SELECT coalesce(json_agg(total ORDER BY rule, source, event), '[]')
     FROM (SELECT rule, source, event, round(sum(weight)) AS count FROM sample GROUP BY 1, 2, 3) total) AS totals,
    (SELECT json_agg(figures ORDER BY "atMs")
     FROM (SELECT ${epochMs('minute')} AS "atMs", json_build_object(${firingsBySource.join(', ')}) AS firings,
                  ${lateness(0.5)} AS "medianLatenessMs", ${lateness(0.99)} AS "p99LatenessMs"
           FROM spans LEFT JOIN sample USING (minute) GROUP BY minute) figures) AS minutes`;

/** This minute and the 59 before it, at a cost that does not grow with the shop. */
export async function readLastHour(db: Database): Promise<LastHour> {
  type Row = Omit<LastHour, 'minutes'> & {
    minutes: (Omit<LastHour['minutes'][number], 'at'> & { atMs: number })[];
  };
  const [row] = await db.transaction((tx) => tx.rows<Row>(lastHourIn(db.own.history)), {
    readOnly: true,
    // The planner takes the recursion for costly, and compiling it takes far longer than running it.
    prelude: ['SET LOCAL jit = off'],
  });
  const { minutes, ...rest } = row as Row;
  return { ...rest, minutes: minutes.map(({ atMs, ...figures }) => ({ at: timestampOf(atMs), ...figures })) };
}
