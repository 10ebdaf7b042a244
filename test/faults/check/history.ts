import type { Database } from '../stage/database';
import { describeEvent, type SeenEvents } from './witnesses';

export interface Entry {
  eventId: string;
  event: string;
  orderId: string;
  source: string;
  released: boolean;
  dueAtMs: number | null;
  committedAtMs: number;
  /** Marked as having had no queue bound for it. */
  unrouted: boolean;
}

/** What the run itself saw of the events. */
export interface Seen {
  atWebhook: SeenEvents;
  /** What the webhook asked for, if not every event. */
  webhookEvents?: string[];
  inQueue: SeenEvents;
  wipedEvents: Set<string>;
}

export async function readHistory(database: Database): Promise<Entry[]> {
  const { sql, own, epochMs, committedAt } = database;
  const rows = await sql<Omit<Entry, 'unrouted' | 'released'> & { id: unknown; released: unknown }>(
    `SELECT id, event_id AS "eventId", event, row_id AS "orderId", source, released IS NOT NULL AS released,
            ${epochMs('due_at')} AS "dueAtMs", ${epochMs(committedAt)} AS "committedAtMs"
     FROM ${own}history`,
  );
  const unrouted = await readOutbox(database, 'relay_at IS NULL');
  return rows.map(({ id, ...entry }) => ({
    ...entry,
    released: Boolean(entry.released),
    unrouted: unrouted.has(String(id)),
  }));
}

/** The ids of the latest events that RabbitMQ has taken. */
export async function findRelayed(database: Database): Promise<string[]> {
  const rows = await database.sql<{ id: unknown; eventId: string }>(
    `SELECT id, event_id AS "eventId" FROM ${database.own}history WHERE fired_at > now() - interval '1' minute`,
  );
  const unsent = await readOutbox(database, 'true');
  return rows.filter(({ id }) => !unsent.has(String(id))).map(({ eventId }) => eventId);
}

async function readOutbox({ sql, own }: Database, where: string): Promise<Set<string>> {
  // As text, which is an array's on Postgres and JSON on MySQL.
  const batches = await sql<{ ids: string }>(
    `SELECT concat(history_ids) AS ids FROM ${own}outbox WHERE ${where}`,
  );
  return new Set(batches.flatMap(({ ids }) => ids.match(/\d+/g) ?? []));
}

/** Whether no event is waiting to be sent, and no call to be recorded. */
export async function isSettled({ sql, own }: Database): Promise<boolean> {
  const unsettled = await sql(
    `(SELECT 1 FROM ${own}outbox WHERE relay_at IS NOT NULL LIMIT 1)
     UNION ALL (SELECT 1 FROM ${own}deliveries WHERE retry_at IS NOT NULL LIMIT 1)
     UNION ALL (SELECT 1 FROM ${own}calls LIMIT 1)`,
  );
  return unsettled.length === 0;
}

/** The webhook must have all that it asked for. The queue must have all but those that had no queue or were wiped with it. */
export function undeliveredEvents(seen: Seen, history: Entry[]): string[] {
  const { atWebhook, webhookEvents, inQueue, wipedEvents } = seen;
  return history.flatMap(({ eventId, event, orderId, unrouted }) => {
    const description = describeEvent(event, orderId);
    const subscribed = webhookEvents?.includes(event) ?? true;
    if (subscribed && atWebhook.get(eventId) !== description) return `${description} at the webhook`;
    const excused = unrouted || wipedEvents.has(eventId);
    return excused || inQueue.get(eventId) === description ? [] : `${description} in the queue`;
  });
}
