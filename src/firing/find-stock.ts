import type { Sql } from '../database/database';
import { rowsOf, StockError, type Lines } from '../database/firing-values';

/** Tells the totals that have a stock row from those that have none. It locks nothing. */
export async function findStock(tx: Sql, batch: Lines): Promise<{ matched: Lines; unmatched: Lines }> {
  const { release, totals } = batch;
  const found = await tx.backend.firing.matchStock(tx, batch);
  const matched = new Set(found);
  if (matched.size < found.length) {
    const twins = found.filter((total) => !matched.delete(total));
    const reason = `"match" finds several stock rows for one line. Add the rest of the key`;
    throw new StockError(rowsOf({ release, totals: twins }), 'failed', reason);
  }
  const rest = totals.filter((total) => !matched.has(total));
  // A stock row that `stockWhere` leaves out is as the shop wants it, unlike one that does not exist.
  const leftOut = new Set(
    release.stockWhere
      ? await tx.backend.firing.matchStock(tx, {
          release: { ...release, stockWhere: undefined },
          totals: rest,
        })
      : [],
  );
  return {
    matched: { release, totals: found },
    unmatched: { release, totals: rest.filter((total) => !leftOut.has(total)) },
  };
}
