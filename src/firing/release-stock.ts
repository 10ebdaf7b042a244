import type { Sql } from '../database/database';
import { arrayValue } from '../database/sql-text';
import type { Lines, Totals } from './read-lines';
import { tableLabel, type Release } from '../rules/rule';

/** Gives the totals back, and resolves to the lines that have no stock row. */
export async function releaseStock(tx: Sql, batch: Lines): Promise<Lines> {
  const { release, totals } = batch;
  const locked = await matchStock(tx, batch, 'FOR NO KEY UPDATE OF stock');
  const matched = new Set(locked);
  if (matched.size < locked.length) {
    throw new Error(
      `"match" finds several rows of ${tableLabel(release.stock)} for one line. Add the rest of its key.`,
    );
  }
  if (locked.length > 0) {
    const updated = await tx.run(updateStockSql(release), ...columnsOf(release, locked));
    if (updated !== locked.length) {
      throw new Error(
        `${updated} rows of ${tableLabel(release.stock)} changed, where ${locked.length} should have.`,
      );
    }
  }
  return { release, totals: totals.filter((total) => !matched.has(total)) };
}

/** The lines whose stock row someone else has locked right now. */
export async function linesOnLockedStock(tx: Sql, batch: Lines): Promise<Lines> {
  const existing = await matchStock(tx, batch, '');
  const free = new Set(await matchStock(tx, batch, 'FOR NO KEY UPDATE OF stock SKIP LOCKED'));
  return { release: batch.release, totals: existing.filter((total) => !free.has(total)) };
}

/** The total of each matching stock row, visited in key order so that two batches cannot deadlock. */
async function matchStock(tx: Sql, { release, totals }: Lines, lock: string): Promise<Totals> {
  if (totals.length === 0) return [];
  const rows = await tx.rows<{ position: number }>(
    matchStockSql(release, lock),
    ...columnsOf(release, totals),
  );
  return rows.map(({ position }) => totals[position - 1]).filter((total) => total !== undefined);
}

export function matchStockSql(release: Release, lock: string): string {
  const order = release.key.map((part) => `stock.${part.stockColumn}`).join(', ');
  return `SELECT total.ot_position::int AS position FROM ${totalsSql(release)}
          JOIN ${release.stock.sql} stock ON ${sameKey(release)} ORDER BY ${order} ${lock}`;
}

export function updateStockSql(release: Release): string {
  const { subtract, add, set } = release;
  const changes = [
    subtract && `${subtract} = stock.${subtract} - total.ot_quantity`,
    add && `${add} = stock.${add} + total.ot_quantity`,
    set,
  ];
  return `UPDATE ${release.stock.sql} stock SET ${changes.filter(Boolean).join(', ')}
          FROM ${totalsSql(release)} WHERE ${sameKey(release)}`;
}

function totalsSql({ key }: Release): string {
  const arrays = key.map((part, index) => `$${index + 2}::${part.type}[]`).join(', ');
  const names = key.map((_, index) => `ot_k${index}`).join(', ');
  return `unnest($1::numeric[], ${arrays}) WITH ORDINALITY total(ot_quantity, ${names}, ot_position)`;
}

function sameKey({ key }: Release): string {
  return key
    .map(
      (part, index) =>
        `stock.${part.stockColumn} ${part.nullMatches ? 'IS NOT DISTINCT FROM' : '='} total.ot_k${index}`,
    )
    .join(' AND ');
}

/** The values to bind for `totalsSql`. */
export function columnsOf({ key }: Release, totals: Totals): string[] {
  return Array.from({ length: key.length + 1 }, (_, column) =>
    arrayValue(totals.map((total) => total[column])),
  );
}
