import type { Sql } from '../database/database';
import type { Release } from '../rules/rule';
import type { Lines } from './read-lines';
import { columnsOf, matchStock, rowsOf, sameKey, StockError, totalsSql } from './stock-rows';

/** Tells the totals that have a stock row from those that have none. It locks nothing. */
export async function findStock(tx: Sql, batch: Lines): Promise<{ matched: Lines; unmatched: Lines }> {
  const { release, totals } = batch;
  const found = await matchStock(tx, batch);
  const matched = new Set(found);
  if (matched.size < found.length) {
    const twins = found.filter((total) => !matched.delete(total));
    const reason = `"match" finds several stock rows for one line. Add the rest of the key`;
    throw new StockError(rowsOf({ release, totals: twins }), 'failed', reason);
  }
  return {
    matched: { release, totals: found },
    unmatched: { release, totals: totals.filter((total) => !matched.has(total)) },
  };
}

/** Gives the totals back to their stock rows, which must be locked. */
export async function releaseStock(tx: Sql, { release, totals }: Lines): Promise<void> {
  if (totals.length === 0) return;
  const [statement, values] = [updateStockSql(release), columnsOf(release, totals)];
  // Postgres allows no RETURNING on some of the tables that it rewrites.
  const changed = release.stock.rewritten
    ? undefined
    : await tx.rows<{ position: number }>(`${statement} RETURNING ot_position::int AS position`, ...values);
  if ((changed?.length ?? (await tx.run(statement, ...values))) === totals.length) return;
  const positions = new Set(changed?.map(({ position }) => position));
  const skipped = totals.filter((_, index) => !positions.has(index + 1));
  const reason = 'a trigger or a policy skipped the change to its stock row';
  throw new StockError(rowsOf({ release, totals: skipped.length > 0 ? skipped : totals }), 'failed', reason);
}

export function updateStockSql(release: Release, totals = totalsSql(release)): string {
  const { subtract, add, set } = release;
  const changes = [
    subtract && `${subtract} = stock.${subtract} - total.ot_quantity`,
    add && `${add} = stock.${add} + total.ot_quantity`,
    set,
  ];
  return `UPDATE ${release.stock.sql} stock SET ${changes.filter(Boolean).join(', ')}
          FROM ${totals} WHERE ${sameKey(release)}`;
}
