import type { Sql } from '../../database';
import { rowsOf, StockError, type Lines, type Shortage, type Totals } from '../../firing-values';
import { unindexed } from '../../rule/conditions';
import type { Release } from '../../rule/rule';
import { byIds } from '../lock-rows';
import { selectJson } from '../select-json';
import { addToStock, findStock } from '../stock';
import { sum } from './lines';
import { stockColumn, stockTable } from './tables';

type Total = Totals[number];

/** The id of each total's stock row, as `matchStock` last found it. Rows are locked and changed by id. */
const stockIds = new WeakMap<Total, string>();

export function stockIdOf(total: Total): string {
  return stockIds.get(total) ?? '';
}

export async function matchStock(tx: Sql, { release, totals }: Lines): Promise<Totals> {
  if (totals.length === 0) return [];
  const keys = totals.map(([, ...key]) => key);
  return (await findStock(tx, stockTable(release), keys)).flatMap(([position, id]) => {
    const total = totals[position];
    if (total) stockIds.set(total, id);
    return total ? [total] : [];
  });
}

/** Of totals that were matched, those whose rows it could lock at once. */
export async function lockIfFree(tx: Sql, { release, totals }: Lines): Promise<Totals> {
  if (totals.length === 0) return [];
  const stock = stockTable(release);
  // The counter is read too: for the key alone, the optimizer may walk the whole index.
  const columns = [
    stock.key.textSql,
    `stock.${release.subtract ?? release.add ?? release.key[0]?.stockColumn ?? ''} IS NULL`,
  ];
  const rows = `${byIds(stock, totals.map(stockIdOf))} AND ${unindexed(stock.where ?? 'true')}`;
  const locked = await selectJson<[string]>(tx, columns, `${rows} FOR UPDATE SKIP LOCKED`);
  const ids = new Set(locked.map(([id]) => id));
  return totals.filter((total) => ids.has(stockIdOf(total)));
}

export async function releaseStock(tx: Sql, batch: Lines): Promise<Shortage[]> {
  const { release, totals } = batch;
  if (totals.length === 0) return [];
  // Keys that differ as text, such as `sku-1` and `SKU-1`, may name one row.
  const byRow = new Map<string, Totals>();
  for (const total of totals) byRow.set(stockIdOf(total), [...(byRow.get(stockIdOf(total)) ?? []), total]);
  const quantities = new Map([...byRow].map(([id, some]) => [id, sum(some.map(([quantity]) => quantity))]));
  const shortages = await findShortages(tx, release, byRow, quantities);
  const change = {
    subtract: stockColumn(release, release.subtract),
    // With `fail` too, or a CHECK on the counter would fail the batch before its orders can be told apart.
    stopAtZero: release.belowZero !== 'note',
    add: stockColumn(release, release.add),
    set: release.set,
  };
  if ((await addToStock(tx, stockTable(release), change, quantities)) === quantities.size) return shortages;
  throw new StockError(
    rowsOf(batch),
    'failed',
    'its stock row stopped meeting "stockWhere" during the release',
  );
}

async function findShortages(
  tx: Sql,
  release: Release,
  byRow: Map<string, Totals>,
  quantities: Map<string, string>,
): Promise<Shortage[]> {
  if (!release.subtract) return [];
  const stock = stockTable(release);
  const columns = [stock.key.textSql, `CAST(stock.${release.subtract} AS CHAR)`];
  const counters = await selectJson<[string, string | null]>(tx, columns, byIds(stock, [...byRow.keys()]));
  const shortages: Shortage[] = [];
  for (const [id, counter] of counters) {
    let unexplained = Number(quantities.get(id)) - Math.max(Number(counter ?? Infinity), 0);
    for (const total of byRow.get(id) ?? []) {
      const missing = Math.min(unexplained, Number(total[0]));
      if (missing <= 0) continue;
      shortages.push({ release, total, missing });
      unexplained -= missing;
    }
  }
  return shortages;
}
