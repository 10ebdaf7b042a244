import type { Sql } from '../../database/database';
import { arrayValue, epochMs } from '../../database/sql-text';
import type { Step } from './explanation-schema';
import { timestampOf } from './timestamp';

const MAX_ENTRIES = 100;

/** Not before the webhook's rest ends, and NULL where only `retry` ends it. */
const NEXT_ATTEMPT =
  'CASE WHEN NOT resting OR until < retry_at OR retry_at IS NULL THEN retry_at ELSE until END';

type Event = NonNullable<Step['event']>;

interface Row extends Omit<Step, 'firedAt' | 'event'> {
  rowId: string;
  firedAtMs: number;
  eventId: string;
  type: string | null;
  relay: Event['relay'];
  webhooks: (Omit<Event['webhooks'][number], 'retryAt'> & { retryAtMs: number | null })[];
}

/** The latest history under any of these spellings of an id, oldest first, and where each event has got to. */
export async function readHistory(sql: Sql, rowIds: string[]): Promise<{ rowId: string; step: Step }[]> {
  const rows = await sql.rows<Row>(
    // Materialized, or the planner may walk the whole primary key backwards to save a sort.
    `WITH entries AS MATERIALIZED (SELECT * FROM ${sql.own.history} WHERE row_id = ANY($1::text[]))
     SELECT row_id AS "rowId", rule, source, ${epochMs('fired_at')} AS "firedAtMs",
            round(${epochMs('fired_at - due_at')}) AS "latenessMs", event_id::text AS "eventId", event AS type,
            coalesce(released, '[]') AS released, coalesce(unmatched, '[]') AS unmatched,
            (SELECT coalesce(json_agg(json_build_object('kind', kind, 'lines', lines) ORDER BY kind), '[]')
             FROM ${sql.own.releaseWarnings} WHERE history_id = entry.id) AS warnings,
            coalesce((SELECT CASE WHEN relay_at IS NULL THEN 'unrouted' ELSE 'pending' END FROM ${sql.own.outbox}
                      WHERE created_at = fired_at AND entry.id = ANY(history_ids)),
                     CASE WHEN broker_off THEN 'broker_off' ELSE 'relayed' END) AS relay,
            (SELECT coalesce(json_agg(json_build_object('name', webhook, 'attempts', attempts, 'reason', reason,
                                                        'retryAtMs', ${epochMs(NEXT_ATTEMPT)}) ORDER BY webhook), '[]')
             FROM (SELECT delivery.*, rest.webhook IS NOT NULL AS resting, rest.until FROM ${sql.own.deliveries} delivery
                   LEFT JOIN ${sql.own.webhookRests} rest ON rest.webhook = delivery.webhook) waiting WHERE history_id = entry.id) AS webhooks
     FROM (SELECT * FROM entries ORDER BY id DESC LIMIT ${MAX_ENTRIES}) entry ORDER BY id`,
    arrayValue(rowIds),
  );
  return rows.map(({ rowId, firedAtMs, eventId: id, type, relay, webhooks: waiting, ...rest }) => {
    const webhooks = waiting.map(({ retryAtMs, ...webhook }) => ({
      ...webhook,
      retryAt: timestampOf(retryAtMs),
    }));
    const event = type === null ? null : { id, type, relay, webhooks };
    return { rowId, step: { ...rest, firedAt: timestampOf(firedAtMs), event } };
  });
}
