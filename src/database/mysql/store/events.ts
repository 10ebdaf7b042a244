import type { Database } from '../../database';
import type { Delivery, OutboxBatch, Room } from '../../store';
import { idsOf } from '../../store-sql';
import { intervalMs, NOW } from '../sql-text';
import { pickAndClaim } from './statements';

export function claimOutbox(db: Database, events: number, claimMs: number): Promise<OutboxBatch[]> {
  const { outbox } = db.own;
  const pick = async (): Promise<string[]> =>
    idsOf(
      await db.rows(
        `SELECT CAST(id AS CHAR) AS id FROM (
           SELECT id, sum(size) OVER (ORDER BY id) - size AS earlier FROM (
             SELECT id, JSON_LENGTH(history_ids) AS size FROM ${outbox}
             WHERE relay_at <= ${NOW} ORDER BY relay_at LIMIT ${Math.ceil(events / 4)}) due) counted
         WHERE earlier < ${events}`,
      ),
    );
  return pickAndClaim(db, pick, async (tx, ids) => {
    const batches = await tx.rows<{ id: string; event: string; json: string }>(
      `SELECT CAST(id AS CHAR) AS id, event, history_ids AS json FROM ${outbox} FORCE INDEX (PRIMARY)
       WHERE id IN ($1) AND relay_at <= ${NOW} FOR UPDATE`,
      ids.map(BigInt),
    );
    await tx.run(
      `UPDATE ${outbox} FORCE INDEX (PRIMARY) SET relay_at = ${NOW} + ${intervalMs(claimMs)} WHERE id IN ($1)`,
      idsOf(batches).map(BigInt),
    );
    return batches.map(({ json, ...batch }) => ({
      ...batch,
      historyIds: (JSON.parse(json) as number[]).map(String),
    }));
  });
}

export function claimDeliveries(
  db: Database,
  webhook: string,
  room: Room,
  claimMs: number,
): Promise<Delivery[]> {
  const { deliveries, webhookRests } = db.own;
  const due = `webhook = $1 AND retry_at <= ${NOW}`;
  const earliest = (which: string, limit: number): string =>
    `(SELECT history_id, attempts FROM ${deliveries} WHERE ${due} AND ${which} ORDER BY retry_at LIMIT ${limit})`;
  const pick = `SELECT CAST(history_id AS CHAR) AS id
    FROM (${earliest('attempts = 0', room.total)} UNION ALL ${earliest('attempts > 0', room.retries)}) due
    WHERE NOT EXISTS (SELECT 1 FROM ${webhookRests} WHERE webhook = $1 AND coalesce(until > ${NOW}, true))
    ORDER BY attempts > 0 ${room.retriesFirst ? 'DESC' : ''} LIMIT ${room.total}`;
  return pickAndClaim(
    db,
    async () => idsOf(await db.rows(pick, webhook)),
    async (tx, ids) => {
      const claimed = await tx.rows<Delivery>(
        `SELECT CAST(history_id AS CHAR) AS historyId, attempts + 0e0 AS attempts FROM ${deliveries} FORCE INDEX (PRIMARY)
         WHERE ${due} AND history_id IN ($2) FOR UPDATE`,
        webhook,
        ids.map(BigInt),
      );
      await tx.run(
        `UPDATE ${deliveries} FORCE INDEX (PRIMARY) SET retry_at = ${NOW} + ${intervalMs(claimMs)}
         WHERE webhook = $1 AND history_id IN ($2)`,
        webhook,
        claimed.map(({ historyId }) => BigInt(historyId)),
      );
      return claimed;
    },
  );
}
