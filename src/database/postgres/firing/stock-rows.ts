import type { Sql } from '../../database';
import type { Lines, StockRow, Totals } from '../../firing-values';
import { tableLabel, type KeyPart, type Release } from '../../rule/rule';
import { arrayValue } from '../../sql-text';
import { linesSql } from './read-lines';

export const LOCK_STOCK = 'FOR NO KEY UPDATE OF stock';

/** The total of each matching stock row, once for each row that it matches. */
export async function matchStock(tx: Sql, { release, totals }: Lines, lock = ''): Promise<Totals> {
  if (totals.length === 0) return [];
  const [row] = await tx.rows<{ positions: number[] | null }>(
    `SELECT json_agg(ot_position) AS positions FROM (${matchStockSql(release, lock)}) ot_matched`,
    ...columnsOf(release, totals),
  );
  return (row?.positions ?? [])
    .map((position) => totals[position - 1])
    .filter((total) => total !== undefined);
}

/** For each of the orders that needs one of these stock rows, that row's table and key. */
export async function ordersNeeding(tx: Sql, rows: StockRow[], ids: string[]): Promise<Map<string, string>> {
  const needs = new Map<string, string>();
  for (const release of new Set(rows.map((row) => row.release))) {
    const totals = rows.filter((row) => row.release === release).map((row) => row.total);
    const onLine = sameKey(release, (_, index) => `line.k${index}`);
    const [row] = await tx.rows<{ positions: Record<string, number> | null }>(
      `SELECT json_object_agg(line.id, ot_position) AS positions
       FROM ${totalsSql(release)} JOIN (${linesSql(release, `$${release.key.length + 2}`)}) line ON ${onLine}`,
      ...columnsOf(release, totals),
      arrayValue(ids),
    );
    const labels = totals.map(([, ...key]) => `${tableLabel(release.stock)}: ${key.join(' / ')}`);
    for (const [id, position] of Object.entries(row?.positions ?? {}))
      needs.set(id, labels[position - 1] ?? '');
  }
  return needs;
}

/** The rows of `totals` that have a stock row. */
export function matchStockSql(release: Release, lock: string, totals = totalsSql(release)): string {
  return `SELECT total.* FROM ${totals} JOIN ${release.stock.sql} stock ON ${isItsStockRow(release)} ${lock}`;
}

/** The relation `total`, made of the parameters that `columnsOf` gives. */
export function totalsSql({ key }: Release): string {
  const arrays = key.map((part, index) => `$${index + 2}::${part.type}[]`).join(', ');
  const names = key.map((_, index) => `ot_k${index}`).join(', ');
  return `unnest($1::numeric[], ${arrays}) WITH ORDINALITY total(ot_quantity, ${names}, ot_position)`;
}

export function columnsOf({ key }: Release, totals: Totals): string[] {
  return Array.from({ length: key.length + 1 }, (_, column) =>
    arrayValue(totals.map((total) => total[column])),
  );
}

/** The row `stock` is the one that `total` goes back to. */
export function isItsStockRow(release: Release): string {
  const same = sameKey(release, ({ stockColumn }) => `stock.${stockColumn}`);
  return release.stockWhere ? `${same} AND ${release.stockWhere}` : same;
}

function sameKey({ key }: Release, columnOf: (part: KeyPart, index: number) => string): string {
  const comparisons = key.map((part, index) => {
    const [column, value] = [columnOf(part, index), `total.ot_k${index}`];
    const equal = `${column} ${part.equals} ${value}`;
    return part.nullMatches ? `coalesce(${equal}, ${column} IS NULL AND ${value} IS NULL)` : equal;
  });
  return comparisons.join(' AND ');
}
