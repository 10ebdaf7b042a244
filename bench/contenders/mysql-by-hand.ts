import type { Connection } from 'mariadb';
import { CLOSE } from '../stage/mysql-shop';

export const BY_HAND = { batchSize: 2500, lanes: 2 };

/** What a shop would write for the same job, through the plain driver: status, a history row for each order, stock. */
export async function closeByHand(lane: Connection): Promise<void> {
  await lane.query('SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED');
  for (;;) {
    await lane.beginTransaction();
    const due = await lane.query<[bigint][]>({
      sql: `SELECT id FROM orders WHERE status = 0 AND due_at <= UTC_TIMESTAMP(3)
            ORDER BY due_at LIMIT ${BY_HAND.batchSize} FOR UPDATE SKIP LOCKED`,
      rowsAsArray: true,
    });
    if (due.length > 0) await closeBatch(lane, due.join());
    await lane.commit();
    if (due.length === 0) return;
  }
}

async function closeBatch(lane: Connection, ids: string): Promise<void> {
  await lane.query(`UPDATE orders FORCE INDEX (PRIMARY) SET ${CLOSE} WHERE id IN (${ids})`);
  await lane.query(
    `INSERT INTO order_timeout_history (event_id, rule, row_id, source, fired_at, released)
     SELECT UUID(), 'close', order_id, 'sweep', UTC_TIMESTAMP(6), JSON_ARRAYAGG(JSON_OBJECT('sku', sku, 'quantity', quantity))
     FROM order_lines WHERE order_id IN (${ids}) GROUP BY order_id`,
  );
  const totals = await lane.query<{ sku: string; total: string }[]>(
    `SELECT sku, sum(quantity) AS total FROM order_lines WHERE order_id IN (${ids}) GROUP BY sku`,
  );
  const quantity = `CASE sku ${totals.map(({ sku, total }) => `WHEN ${lane.escape(sku)} THEN ${total}`).join(' ')} END`;
  await lane.query(
    `UPDATE stock SET reserved = reserved - ${quantity}, available = available + ${quantity}
     WHERE sku IN (${totals.map(({ sku }) => lane.escape(sku)).join()})`,
  );
}
