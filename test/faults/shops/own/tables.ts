// The tables of a shop that was not written for the product, and its rule.
import type { Database } from '../../stage/database';

export const [UNPAID, PAID, CLOSED] = [0, 1, 2];
/** Buyers take the SKUs from 1 to this one. */
export const LAST_SKU = 40;
/** Only flash sales have it, so no checkout waits for whoever locks it. */
export const RARE_SKU = LAST_SKU + 1;
/** In each counter at the start. What sales take was set aside beforehand, so they lock no stock. */
export const UNITS = 100_000_000;

export const RULE = 'close';

export interface Line {
  sku: number;
  quantity: number;
}

/** In descending order, in which all of the shop's code locks them, and against the order of the primary key. */
export function linesOf(id: number, inSale: boolean): Line[] {
  const lines = [0, 1 + (id % 11)].map((step) => ({
    sku: 1 + ((id * 7 + step) % LAST_SKU),
    quantity: 1 + ((id + step) % 3),
  }));
  if (inSale && id % 10 === 0) lines.push({ sku: RARE_SKU, quantity: 1 });
  return lines.sort((a, b) => b.sku - a.sku);
}

export const hasCoupon = (id: number): boolean => id % 5 === 0;

/** A `faulty` order cannot close. `paid` is written by payments alone, and `closes` counts every close. */
export async function createTables({ sql, instant }: Database): Promise<void> {
  const stock = Array.from({ length: RARE_SKU }, (_, index) => `(${index + 1}, ${UNITS}, ${UNITS})`);
  await sql(`
    CREATE TABLE orders (
      id int PRIMARY KEY, in_sale int NOT NULL, faulty int NOT NULL, due_at ${instant} NOT NULL,
      status int NOT NULL DEFAULT ${UNPAID}, paid int NOT NULL DEFAULT 0, closes int NOT NULL DEFAULT 0,
      closed_at ${instant}, closed_by_call int, CONSTRAINT fit_to_close CHECK (status <> ${CLOSED} OR faulty = 0));
    CREATE INDEX by_deadline ON orders (status, due_at);
    CREATE TABLE order_lines (order_id int, sku int, quantity int NOT NULL, PRIMARY KEY (order_id, sku));
    CREATE TABLE coupons (order_id int PRIMARY KEY, returns int NOT NULL DEFAULT 0);
    CREATE TABLE stock (sku int PRIMARY KEY, available int NOT NULL, reserved int NOT NULL);
    INSERT INTO stock VALUES ${stock.join()}`);
}

export const closing = ({ now }: Database) => `status = ${CLOSED}, closed_at = ${now}, closes = closes + 1`;

export const returningCoupons = (ids: string) =>
  `UPDATE coupons SET returns = returns + 1 WHERE order_id IN (${ids})`;

export function baseRule(database: Database) {
  const due = database.product === 'MySQL' ? { column: 'due_at', zone: 'UTC' } : 'due_at';
  return { table: 'orders', due, when: `status = ${UNPAID}`, event: 'order.closed' };
}

export function setAction(database: Database) {
  const lines = { from: 'order_lines', order: 'order_id', quantity: 'quantity' };
  return {
    set: closing(database),
    release: [{ ...lines, to: 'stock', match: { sku: 'sku' }, subtract: 'reserved', add: 'available' }],
    then: [returningCoupons('$ids')],
  };
}
