import { installationName } from '../config/namespace';
import type { Sql } from '../database/database';
import { traceHeaders, type TraceContext } from '../observe/trace-context';

export interface StoredEvent {
  historyId: string;
  /** Stable across attempts and destinations. */
  id: string;
  type: string;
  /** CloudEvents 1.0 JSON. */
  body: string;
  trace: TraceContext | null;
}

interface Row {
  historyId: string;
  id: string;
  type: string;
  rule: string;
  subject: string;
  dueAtMs: number | null;
  firedAtMs: number;
  data: string | null;
  trace: TraceContext | null;
}

/** In the order in which they were stored. */
export async function readEvents(sql: Sql, historyIds: string[]): Promise<StoredEvent[]> {
  if (historyIds.length === 0) return [];
  const { text, epochMs, oneOf, list } = sql.backend.dialect;
  const rows = await sql.rows<Row>(
    `SELECT ${text('history.id')} AS "historyId", ${text('event_id')} AS id, event AS type, rule, row_id AS subject, data,
            ${epochMs('due_at')} AS "dueAtMs", ${epochMs('fired_at')} AS "firedAtMs", trace_context AS trace
     FROM ${sql.own.history} history WHERE ${oneOf('history.id', '$1', 'bigint')} ORDER BY history.id`,
    list(historyIds),
  );
  const source = installationName(sql.namespace);
  const timeOf = timeFormatter();
  return rows.map((row) => ({
    historyId: row.historyId,
    id: row.id,
    type: row.type,
    body: cloudEvent(source, row, timeOf),
    trace: row.trace,
  }));
}

/** The object as JSON with one more field, whose JSON text is spliced in so that its numbers keep every digit. */
export function stringifyWith(object: object, name: string, json: string | null): string {
  const text = JSON.stringify(object);
  return json === null ? text : `${text.slice(0, -1)},${JSON.stringify(name)}:${json}}`;
}

function cloudEvent(
  source: string,
  { id, type, rule, subject, dueAtMs, firedAtMs, data, trace }: Row,
  timeOf: (ms: number) => string,
): string {
  const time = timeOf(firedAtMs);
  const envelope = {
    specversion: '1.0',
    id,
    source,
    type,
    subject,
    time,
    datacontenttype: 'application/json',
  };
  // An event that a request caused has no deadline, and its data stands alone.
  const payload =
    dueAtMs === null
      ? (data ?? '{}')
      : stringifyWith({ rule, dueAt: timeOf(dueAtMs), firedAt: time }, 'data', data);
  return stringifyWith(trace ? { ...envelope, ...traceHeaders(trace) } : envelope, 'data', payload);
}

/** The events of a batch share their times, and formatting one costs more than the rest of an event. */
function timeFormatter(): (ms: number) => string {
  const known = new Map<number, string>();
  return (ms) => {
    const time = known.get(ms) ?? new Date(ms).toJSON();
    known.set(ms, time);
    return time;
  };
}
