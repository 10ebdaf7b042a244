import type { Sql } from '../../database/database';
import type { Step } from './explanation-schema';
import { timestampOf } from './timestamp';

const MAX_ENTRIES = 100;

/** Not before the webhook's rest ends, and NULL where only `retry` ends it. */
const NEXT_ATTEMPT =
  'CASE WHEN rest.webhook IS NULL OR until < retry_at OR retry_at IS NULL THEN retry_at ELSE until END';

type Event = NonNullable<Step['event']>;

interface Entry {
  id: string;
  rowId: string;
  rule: string;
  source: string;
  firedAtMs: number;
  dueAtMs: number | null;
  eventId: string;
  type: string | null;
  released: string | null;
  unmatched: string | null;
  brokerOff: boolean | number | null;
}

/** The latest history under any of these spellings of an id, oldest first, and where each event has got to. */
export async function readHistory(sql: Sql, rowIds: string[]): Promise<{ rowId: string; step: Step }[]> {
  const entries = (await readEntries(sql, rowIds)).reverse();
  if (entries.length === 0) return [];
  const ids = entries.map(({ id }) => id);
  const warnings = await readWarnings(sql, ids);
  const deliveries = await readDeliveries(sql, ids);
  const unrelayed = await readUnrelayed(sql, ids);
  return entries.map(({ id, rowId, rule, source, firedAtMs, dueAtMs, eventId, type, ...entry }) => {
    const webhooks = deliveries
      .filter((delivery) => delivery.id === id)
      .map(({ name, attempts, reason, retryAtMs }) => ({
        name,
        attempts,
        reason,
        retryAt: timestampOf(retryAtMs),
      }));
    const relay = unrelayed.get(id) ?? (entry.brokerOff ? 'broker_off' : 'relayed');
    const step: Step = {
      rule,
      source,
      firedAt: timestampOf(firedAtMs),
      latenessMs: dueAtMs === null ? null : Math.round(firedAtMs - dueAtMs),
      released: parseLines(entry.released),
      unmatched: parseLines(entry.unmatched),
      warnings: warnings
        .filter((warning) => warning.id === id)
        .map(({ kind, lines }) => ({ kind, lines: parseLines(lines) })),
      event: type === null ? null : { id: eventId, type, relay, webhooks },
    };
    return { rowId, step };
  });
}

function parseLines(json: string | null): Step['released'] {
  return JSON.parse(json ?? '[]') as Step['released'];
}

function readEntries(sql: Sql, rowIds: string[]): Promise<Entry[]> {
  const { text, epochMs, oneOf, list } = sql.backend.dialect;
  return sql.rows(
    // By a sum, or the planner may walk the whole primary key backwards to save a sort.
    `SELECT ${text('id')} AS id, row_id AS "rowId", rule, source, ${epochMs('fired_at')} AS "firedAtMs",
            ${epochMs('due_at')} AS "dueAtMs", ${text('event_id')} AS "eventId", event AS type,
            ${text('released')} AS released, ${text('unmatched')} AS unmatched, broker_off AS "brokerOff"
     FROM ${sql.own.history} entry WHERE ${oneOf('row_id', '$1', 'text')} ORDER BY entry.id + 0 DESC LIMIT ${MAX_ENTRIES}`,
    list(rowIds),
  );
}

function readWarnings(sql: Sql, ids: string[]) {
  const { text, identifier, oneOf, list } = sql.backend.dialect;
  return sql.rows<{ id: string; kind: Step['warnings'][number]['kind']; lines: string }>(
    `SELECT ${text('history_id')} AS id, kind, ${text(identifier('lines'))} AS "lines"
     FROM ${sql.own.releaseWarnings} WHERE ${oneOf('history_id', '$1', 'bigint')} ORDER BY kind`,
    list(ids),
  );
}

function readDeliveries(sql: Sql, ids: string[]) {
  const { text, number, epochMs, oneOf, list } = sql.backend.dialect;
  return sql.rows<Omit<Event['webhooks'][number], 'retryAt'> & { id: string; retryAtMs: number | null }>(
    `SELECT ${text('history_id')} AS id, delivery.webhook AS name, ${number('attempts')} AS attempts, delivery.reason,
            ${epochMs(NEXT_ATTEMPT)} AS "retryAtMs"
     FROM ${sql.own.deliveries} delivery LEFT JOIN ${sql.own.webhookRests} rest ON rest.webhook = delivery.webhook
     WHERE ${oneOf('history_id', '$1', 'bigint')} ORDER BY 2`,
    list(ids),
  );
}

/** By history id, the events that are still in the outbox, whose rows have the time of their firing. */
async function readUnrelayed(sql: Sql, ids: string[]): Promise<Map<string, Event['relay']>> {
  const { text, oneOf, list } = sql.backend.dialect;
  const batches = await sql.rows<{ ids: string; relay: Event['relay'] }>(
    `SELECT ${text('history_ids')} AS ids, CASE WHEN relay_at IS NULL THEN 'unrouted' ELSE 'pending' END AS relay
     FROM ${sql.own.outbox} WHERE created_at IN (SELECT fired_at FROM ${sql.own.history} entry WHERE ${oneOf('entry.id', '$1', 'bigint')})`,
    list(ids),
  );
  return new Map(batches.flatMap((batch) => (batch.ids.match(/\d+/g) ?? []).map((id) => [id, batch.relay])));
}
