import { quote } from '../../config/error';
import type { Database, Sql } from '../../database/database';
import type { Stock } from '../../database/generated/client';
import { arrayValue } from '../../database/sql-text';
import { Refusal, type Item } from './shop';

export interface StockLevel {
  sku: string;
  available: number;
  /** Held by pending orders. */
  reserved: number;
}

/** How an order's units move between the counters: 1 adds them, -1 takes them. */
export const MOVES = {
  reserve: { available: -1, reserved: 1 },
  sellReserved: { available: 0, reserved: -1 },
  sellAvailable: { available: -1, reserved: 0 },
} as const;

export async function setStock(db: Database, sku: string, available: number): Promise<StockLevel> {
  const change = { where: { sku }, create: { sku, available }, update: { available } };
  return levelOf(await db.transaction(({ models }) => models.stock.upsert(change)));
}

export async function readStock(db: Database, sku: string): Promise<StockLevel | undefined> {
  const stock = await db.transaction(({ models }) => models.stock.findUnique({ where: { sku } }));
  return stock ? levelOf(stock) : undefined;
}

/** Moves all the items or, where one is short, none, and then resolves to the reason. */
export async function moveStock(
  tx: Sql,
  items: Item[],
  move: (typeof MOVES)[keyof typeof MOVES],
): Promise<Refusal | undefined> {
  const totals = totalsBySku(items);
  const skus = arrayValue([...totals.keys()]);
  const inStock = await lockItems(tx, items);
  for (const [sku, quantity] of move.available < 0 ? totals : []) {
    const available = inStock.get(sku);
    if (available === undefined) {
      return new Refusal('unknown_sku', `${quote(sku)} has no stock. Set some with PUT /v1/stock/{sku}.`);
    }
    if (available < quantity) {
      return new Refusal(
        'insufficient_stock',
        `${quote(sku)} has ${available} available, and ${quantity} were ordered.`,
      );
    }
  }
  await tx.run(
    `UPDATE ${tx.own.stock}
     SET available = available + ${move.available} * total.quantity, reserved = reserved + ${move.reserved} * total.quantity
     FROM unnest($1::text[], $2::bigint[]) AS total(sku, quantity) WHERE stock.sku = total.sku`,
    skus,
    arrayValue([...totals.values()]),
  );
  return undefined;
}

/** In key order, so that two checkouts cannot deadlock. Resolves to what is available of each. */
export async function lockItems(tx: Sql, items: Item[]): Promise<Map<string, bigint>> {
  const rows = await tx.rows<{ sku: string; available: bigint }>(
    `SELECT sku, available FROM ${tx.own.stock} WHERE sku = ANY($1::text[]) ORDER BY sku FOR NO KEY UPDATE`,
    arrayValue(items.map(({ sku }) => sku)),
  );
  return new Map(rows.map(({ sku, available }) => [sku, available]));
}

export function totalsBySku(items: Item[]): Map<string, number> {
  const totals = new Map<string, number>();
  for (const { sku, quantity } of items) totals.set(sku, (totals.get(sku) ?? 0) + quantity);
  return totals;
}

function levelOf({ sku, available, reserved }: Stock): StockLevel {
  return { sku, available: Number(available), reserved: Number(reserved) };
}
