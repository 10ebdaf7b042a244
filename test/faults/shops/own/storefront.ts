import { instantAt, type Database } from '../../stage/database';
import type { Period } from '../shop';
import type { Traffic } from '../traffic';
import { hasCoupon, linesOf, PAID, UNPAID } from './tables';

/** A payment keeps its order locked this long, so that many are under way at the deadline. */
const PAYMENT_MS = 200;
const BETWEEN_LINES_MS = 10;

/** Ten of the first 1,000 orders in each 20,000 break a CHECK when they are closed. */
const isFaulty = (id: number): boolean => id % 100 === 13 && id % 20_000 < 1000;

export interface Wait extends Period {
  id: number;
  /** Without the time that the transaction itself slept. */
  waitedMs: number;
}

/** The shop's own transactions. Each is repeated until it has committed, and what the service did to it is noted. */
export class Storefront {
  readonly waits: Wait[] = [];
  /** Transactions that the database ended, for a deadlock or a lock that never came free. */
  readonly killed: string[] = [];

  constructor(
    private readonly database: Database,
    private readonly traffic: Traffic,
  ) {}

  /** Takes the stock rows one by one, with a pause after each. */
  async checkOut(id: number, dueAtMs: number): Promise<void> {
    const { sleep, epochMs, now } = this.database;
    const lines = linesOf(id, false);
    const reserving = lines.flatMap(({ sku, quantity }) => [
      `UPDATE stock SET available = available - ${quantity}, reserved = reserved + ${quantity} WHERE sku = ${sku}`,
      sleep(BETWEEN_LINES_MS),
    ]);
    const clock = `SELECT ${epochMs(now)} AS ms`;
    const statements = [...inserting([id], dueAtMs, false), clock, ...reserving, clock];
    const [from, to] = await this.commit<{ ms: number }>(`checkout ${id}`, statements);
    if (from && to)
      this.waits.push({
        id,
        fromMs: from.ms,
        toMs: to.ms,
        waitedMs: to.ms - from.ms - lines.length * BETWEEN_LINES_MS,
      });
  }

  async insertSale(ids: number[], dueAtMs: number): Promise<void> {
    await this.commit(`sale from ${ids[0]}`, inserting(ids, dueAtMs, true));
  }

  async pay(id: number): Promise<void> {
    const paying = `UPDATE orders SET status = ${PAID}, paid = 1 WHERE id = ${id} AND status = ${UNPAID}`;
    await this.commit(`payment of ${id}`, [paying, this.database.sleep(PAYMENT_MS)]);
  }

  async extend(id: number, dueAtMs: number): Promise<void> {
    const extending = `UPDATE orders SET due_at = ${instantAt(dueAtMs)} WHERE id = ${id} AND status = ${UNPAID}`;
    await this.commit(`extension of ${id}`, [extending]);
  }

  /** Keeps these stock rows locked, each from the one before it on. */
  async lockStock(skus: number[], pauseMs: number): Promise<void> {
    const locking = (sku: number) => `UPDATE stock SET available = available WHERE sku = ${sku}`;
    const statements = skus.flatMap((sku) => [locking(sku), this.database.sleep(pauseMs)]);
    await this.commit(`lock on ${skus.join(', ')}`, statements);
  }

  private commit<Row>(name: string, statements: string[]): Promise<Row[]> {
    const { sql, failureOf } = this.database;
    return this.traffic.insist(() =>
      sql<Row>(['BEGIN', ...statements, 'COMMIT'].join(';')).catch((error: unknown) => {
        const failure = failureOf(error);
        // An earlier attempt has committed, and its answer was lost.
        if (failure === 'duplicate') return [];
        if (failure) this.killed.push(`${name}: ${failure}`);
        throw error;
      }),
    );
  }
}

function inserting(ids: number[], dueAtMs: number, inSale: boolean): string[] {
  const dueAt = instantAt(dueAtMs);
  const rows = {
    'orders (id, in_sale, faulty, due_at)': ids.map((id) => [
      id,
      Number(inSale),
      Number(isFaulty(id)),
      dueAt,
    ]),
    order_lines: ids.flatMap((id) => linesOf(id, inSale).map(({ sku, quantity }) => [id, sku, quantity])),
    'coupons (order_id)': ids.filter(hasCoupon).map((id) => [id]),
  };
  return Object.entries(rows)
    .filter(([, values]) => values.length > 0)
    .map(([table, values]) => `INSERT INTO ${table} VALUES (${values.join('),(')})`);
}
