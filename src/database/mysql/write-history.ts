import { randomUUID } from 'node:crypto';
import type { Sql } from '../database';
import { epochMs, literal, NOW, valueSql } from './sql-text';

export interface HistoryRow {
  id: string;
  dueAtMs?: number | null;
  event?: string;
  /** JSON text, as is the next. */
  data?: string | null;
  released?: string;
  trace?: string;
}

export interface Heading {
  rule: string;
  source: string;
  webhooks: { name: string; events?: string[] }[];
  brokerOff?: boolean;
}

/** Well under `max_allowed_packet`, which is 16 MB on MariaDB, even at three bytes for a character. */
const STATEMENT_CHARACTERS = 1_000_000;
const LAST_DATETIME_MS = Date.UTC(9999, 11, 31, 23, 59, 59);
const FIRST_DATETIME_MS = Date.UTC(1000, 0);

/** Writes history, and queues each row's event for RabbitMQ and the webhooks that want it. */
export async function writeHistory(
  tx: Sql,
  { rule, source, webhooks, brokerOff }: Heading,
  rows: HistoryRow[],
): Promise<{ firedAtMs: number; firstId: bigint; historyIds: number[] }> {
  const [clock] = await tx.rows<{ text: string; ms: number }>(
    `SELECT CAST(${NOW} AS CHAR) AS text, ${epochMs(NOW)} AS ms`,
  );
  const now = valueSql(clock?.text);
  const shared = `${literal(rule)},${literal(source)},${now},${brokerOff ? 'true' : 'NULL'}`;
  const historyIds: number[] = [];
  const idsByEvent = new Map<string, number[]>();
  for (const chunk of inChunks(rows, (row) => `(${shared},${valuesOf(row)})`)) {
    const idAt = await insertRows(tx, chunk.values);
    for (const [position, { event }] of chunk.rows.entries()) {
      historyIds.push(idAt(position));
      if (event === undefined) continue;
      if (!idsByEvent.has(event)) idsByEvent.set(event, []);
      idsByEvent.get(event)?.push(idAt(position));
    }
  }
  const batches = [...idsByEvent].map(
    ([event, ids]) => `(${literal(event)},'[${ids.join(',')}]',${now},${now})`,
  );
  if (!brokerOff) await insert(tx, `${tx.own.outbox} (event, history_ids, created_at, relay_at)`, batches);
  for (const { name, events } of webhooks) {
    const wanted = [...idsByEvent].flatMap(([event, ids]) => ((events?.includes(event) ?? true) ? ids : []));
    await insert(
      tx,
      `${tx.own.deliveries} (history_id, webhook, retry_at)`,
      wanted.map((id) => `(${id},${literal(name)},${now})`),
    );
  }
  return { firedAtMs: Number(clock?.ms), firstId: BigInt(historyIds[0] ?? 0), historyIds };
}

function valuesOf({ id, dueAtMs, event, data, released, trace }: HistoryRow): string {
  const texts = `${valueSql(event)},${valueSql(data)},${valueSql(released)},${valueSql(trace)}`;
  return `'${randomUUID()}',${literal(id)},${dueAtMs == null ? 'NULL' : dateSql(dueAtMs)},${texts}`;
}

/** The rows of a burst share their deadline, and spelling a date is slow. */
let lastDate = { ms: NaN, sql: '' };

function dateSql(ms: number): string {
  if (ms !== lastDate.ms)
    lastDate = { ms, sql: valueSql(new Date(Math.min(Math.max(ms, FIRST_DATETIME_MS), LAST_DATETIME_MS))) };
  return lastDate.sql;
}

/** InnoDB reserves the ids of an INSERT with VALUES all at once, so the first one gives the others. */
async function insertRows(tx: Sql, values: string[]): Promise<(position: number) => number> {
  const columns =
    'rule, source, fired_at, broker_off, event_id, row_id, due_at, event, data, released, trace_context';
  await insert(tx, `${tx.own.history} (${columns})`, values);
  const [ids] = await tx.rows<{ first: bigint; step: bigint }>(
    'SELECT LAST_INSERT_ID() AS first, @@auto_increment_increment AS step',
  );
  const [first, step] = [Number(ids?.first), Number(ids?.step)];
  return (position) => first + position * step;
}

async function insert(tx: Sql, into: string, values: string[]): Promise<void> {
  if (values.length > 0) await tx.run(`INSERT INTO ${into} VALUES ${values.join(',')}`);
}

export function* inChunks<Row>(
  all: Row[],
  spell: (row: Row) => string,
): Generator<{ rows: Row[]; values: string[] }> {
  let chunk = { rows: [] as Row[], values: [] as string[], size: 0 };
  for (const row of all) {
    const values = spell(row);
    chunk.rows.push(row);
    chunk.values.push(values);
    chunk.size += values.length;
    if (chunk.size < STATEMENT_CHARACTERS) continue;
    yield chunk;
    chunk = { rows: [], values: [], size: 0 };
  }
  if (chunk.rows.length > 0) yield chunk;
}
