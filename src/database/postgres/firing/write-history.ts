import { randomUUID } from 'node:crypto';
import type { Sql } from '../../database';
import type { Destinations, Heading, HistoryEntry, Totals, Written } from '../../firing-values';
import type { OwnTables } from '../../own-tables';
import type { Release } from '../../rule/rule';
import { arrayValue, epochMs, fromEpochMs } from '../../sql-text';
import { byOrderSql, linesSql, sumsSql } from './read-lines';

/** Writes history, and queues each entry's event for RabbitMQ and the webhooks that want it. */
export async function writeHistory(
  tx: Sql,
  { webhooks, brokerOff = false }: Destinations,
  { rule, source, event, releases = [], traces = [] }: Heading,
  entries: HistoryEntry[],
): Promise<Written> {
  type Row = Omit<Written, 'toRelease'> & { totals: Totals[] };
  // `unnest` fills up the shorter arrays with NULL.
  const column = (name: keyof HistoryEntry): string =>
    arrayValue(entries.some((entry) => entry[name] !== undefined) ? entries.map((entry) => entry[name]) : []);
  const [row] = await tx.rows<Row>(
    writeHistorySql(tx.own, releases),
    rule,
    source,
    JSON.stringify(webhooks.map(({ name, events }) => ({ name, events }))),
    column('id'),
    column('dueAtMs'),
    column('event'),
    column('data'),
    event ?? null,
    brokerOff,
    // The column's default takes a tenth of the whole statement's time.
    `{${entries.map(() => randomUUID()).join()}}`,
    arrayValue(traces),
  );
  const { totals, ...written } = row as Row;
  return {
    ...written,
    toRelease: releases.map((release, index) => ({ release, totals: totals[index] ?? [] })),
  };
}

/** The lines are read once, for both history and the totals, and never leave Postgres. */
function writeHistorySql(own: OwnTables, releases: Release[]): string {
  const forEach = (sql: (relation: string, release: Release) => string, separator = ' '): string =>
    releases.map((release, index) => sql(`ot_lines${index}`, release)).join(separator);
  return `
    WITH ${forEach((lines, release) => `${lines} AS MATERIALIZED (${linesSql(release, '$4::text[]')}),`)}
    written AS (
      INSERT INTO ${own.history} (event_id, rule, source, fired_at, row_id, due_at, event, data, broker_off, trace_context, released)
      SELECT event_id, $1, $2, statement_timestamp(), id, ${fromEpochMs('due_ms')}, coalesce(event, $8::text), data, nullif($9::bool, false), trace,
             nullif('[' || concat_ws(',', NULL ${forEach((lines) => `, ${lines}.lines`)}) || ']', '[]')::json
      FROM unnest($4::text[], $5::float8[], $6::text[], $7::text[], $10::uuid[], $11::text[])
           AS entry(id, due_ms, event, data, event_id, trace)
      ${forEach((lines, release) => `LEFT JOIN (${byOrderSql(release, lines)}) ${lines} USING (id)`)}
      RETURNING id, event, CASE WHEN ${releases.length > 0} AND released IS NULL THEN row_id END AS without_lines),
    for_broker AS (
      INSERT INTO ${own.outbox} (event, history_ids, created_at, relay_at)
      SELECT event, array_agg(id), statement_timestamp(), statement_timestamp()
      FROM written WHERE event IS NOT NULL AND NOT $9::bool GROUP BY event),
    for_webhooks AS (
      INSERT INTO ${own.deliveries} (history_id, webhook, retry_at)
      SELECT id, name, statement_timestamp()
      FROM json_to_recordset($3::json) AS webhook(name text, events text[]), written
      WHERE event IS NOT NULL AND (events IS NULL OR event = ANY(events)))
    SELECT ${epochMs('statement_timestamp()')} AS "firedAtMs", min(id) AS "firstId",
           coalesce(json_agg(without_lines) FILTER (WHERE without_lines IS NOT NULL), '[]') AS "withoutLines",
           json_build_array(${forEach((lines, release) => sumsSql(release, lines), ', ')}) AS totals
    FROM written`;
}

/** Notes, on the history just written, each order's lines that had no stock row. */
export async function noteUnmatched(
  tx: Sql,
  rule: string,
  { firstId }: Written,
  unmatched: Map<string, unknown[]>,
): Promise<void> {
  if (unmatched.size === 0) return;
  await tx.run(
    `UPDATE ${tx.own.history} SET unmatched = note.lines
     FROM unnest($3::text[], $4::jsonb[]) AS note(row_id, lines)
     WHERE history.rule = $1 AND history.id >= $2 AND history.row_id = note.row_id`,
    rule,
    firstId,
    arrayValue([...unmatched.keys()]),
    arrayValue([...unmatched.values()].map((lines) => JSON.stringify(lines))),
  );
}
