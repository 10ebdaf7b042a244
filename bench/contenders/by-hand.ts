// What a shop would write itself. Every contender but the product closes orders with it.
import { randomUUID } from 'node:crypto';
import { Pool } from 'pg';
import type { Addresses, Tables } from '../stage/stage';
import type { Tuning } from './contender';

const CONNECTIONS = 10;
/** Opened beforehand, as in a process that has run for a while. */
const WARM_CONNECTIONS = 3;
/** One plan, made once, that looks each row up by its key, whatever the statistics say during a burst. */
const SESSION = [
  'plan_cache_mode=force_generic_plan',
  'enable_seqscan=off',
  'enable_hashjoin=off',
  'enable_mergejoin=off',
  'jit=off',
  'work_mem=64MB',
];

export interface Transaction {
  close(ids: string[]): Promise<unknown>;
  closeInBatches(ids: string[], tuning: Tuning<'batchSize' | 'lanes'>): Promise<unknown>;
  findOverdue(): Promise<string[]>;
}

/**
 * One statement, so one round trip. It writes the rows that the product writes, and takes the stock last and in key
 * order, so that checkouts wait only for that step and the commit.
 */
function closeSql({ schema, idType, couponStep }: Tables): string {
  return `
    WITH closed AS (
      UPDATE ${schema}.orders SET status = 'closed', closed_at = now()
      FROM unnest($1::${idType}[], $2::uuid[]) AS due (id, event_id)
      WHERE orders.id = due.id AND coalesce(status = 'pending' AND expires_at <= now())
      RETURNING orders.id, expires_at, event_id),
    lines AS MATERIALIZED (
      SELECT closed.*, sku, quantity FROM closed LEFT JOIN ${schema}.order_items ON order_id = closed.id),
    written AS (
      INSERT INTO order_timeout.history (event_id, rule, source, fired_at, row_id, due_at, event, released)
      SELECT event_id, 'close', 'sweep', now(), id, expires_at, 'order.closed',
        ('[{"to":"${schema}.stock","lines":[' ||
          string_agg('{"sku":' || to_json(sku)::text || ',"quantity":' || quantity || '}', ',') || ']}]')::json
      FROM lines GROUP BY id, expires_at, event_id RETURNING id),
    queued AS (
      INSERT INTO order_timeout.outbox (event, history_ids, created_at, relay_at)
      SELECT 'order.closed', array_agg(id), now(), now() FROM written HAVING count(*) > 0 RETURNING id),
    coupons AS (${couponStep ? `${couponStep.replace('$ids', 'SELECT id FROM closed')} RETURNING 1` : 'SELECT'}),
    totals AS (
      SELECT sku, quantity FROM (SELECT sku, sum(quantity) AS quantity FROM lines GROUP BY sku) sums
      JOIN ${schema}.stock USING (sku)
      WHERE (SELECT count(*) FROM queued) + (SELECT count(*) FROM coupons) > 0
      ORDER BY sku FOR NO KEY UPDATE OF stock)
    UPDATE ${schema}.stock SET available = available + quantity, reserved = reserved - quantity
    FROM totals WHERE stock.sku = totals.sku`;
}

export async function openTransaction({ databaseUrl, tables }: Addresses): Promise<Transaction> {
  const pool = new Pool({
    connectionString: databaseUrl,
    max: CONNECTIONS,
    idleTimeoutMillis: 0,
    options: SESSION.map((setting) => `-c ${setting}`).join(' '),
  });
  const text = closeSql(tables);
  // The column's default would take a tenth of the statement's time.
  const eventIds = (ids: string[]) => `{${ids.map(() => randomUUID()).join()}}`;
  const close = (ids: string[]) => pool.query({ name: 'close', text, values: [ids, eventIds(ids)] });
  await Promise.all(Array.from({ length: WARM_CONNECTIONS }, () => close([])));
  return {
    close,
    closeInBatches(ids, { batchSize, lanes }) {
      const lane = async (): Promise<void> => {
        while (ids.length > 0) await close(ids.splice(0, batchSize));
      };
      return Promise.all(Array.from({ length: lanes }, lane));
    },
    async findOverdue() {
      const { rows } = await pool.query<{ ids: string[] | null }>({
        name: 'find',
        text: `SELECT json_agg(id::text) AS ids FROM ${tables.schema}.orders
               WHERE status = 'pending' AND expires_at <= now()`,
      });
      return rows[0]?.ids ?? [];
    },
  };
}
