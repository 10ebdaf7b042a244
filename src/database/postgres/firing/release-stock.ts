import type { Sql } from '../../database';
import { rowsOf, StockError, type Lines, type Shortage } from '../../firing-values';
import type { Release } from '../../rule/rule';
import { columnsOf, isItsStockRow, totalsSql } from './stock-rows';

/** A total's place in its batch, and by how much `subtract` falls short of it, if it does. */
interface Counted {
  position: number;
  missing: number | null;
}

/** Gives the totals back to their stock rows, which must be locked, and resolves to those that had too little reserved. */
export async function releaseStock(tx: Sql, batch: Lines): Promise<Shortage[]> {
  const { release, totals } = batch;
  if (totals.length === 0) return [];
  // As a rule the changed row shows a shortage, which saves a statement while checkouts wait.
  const readFirst = release.belowZero !== 'note' || release.stock.rewritten;
  const before = release.subtract && readFirst ? await countReserved(tx, batch, release.subtract) : undefined;
  const after = await updateStock(tx, batch);
  return (before ?? after).flatMap(({ position, missing }) => {
    const total = totals[position - 1];
    return total && missing !== null ? { release, total, missing } : [];
  });
}

function countReserved(tx: Sql, { release, totals }: Lines, subtract: string): Promise<Counted[]> {
  return tx.rows(
    `SELECT ot_position::int AS position, least(ot_quantity - stock.${subtract}, ot_quantity)::float8 AS missing
     FROM ${totalsSql(release)} JOIN ${release.stock.sql} stock ON ${isItsStockRow(release)}
     WHERE stock.${subtract} < ot_quantity AND ot_quantity > 0`,
    ...columnsOf(release, totals),
  );
}

async function updateStock(tx: Sql, { release, totals }: Lines): Promise<Counted[]> {
  const [statement, values] = [updateStockSql(release), columnsOf(release, totals)];
  const left = release.subtract ? `stock.${release.subtract}` : '0';
  const missing = `CASE WHEN ${left} < 0 AND ot_quantity > 0 THEN least(-${left}, ot_quantity)::float8 END`;
  // Postgres allows no RETURNING on some of the tables that it rewrites.
  const changed = release.stock.rewritten
    ? undefined
    : await tx.rows<Counted>(
        `${statement} RETURNING ot_position::int AS position, ${missing} AS missing`,
        ...values,
      );
  if ((changed?.length ?? (await tx.run(statement, ...values))) === totals.length) return changed ?? [];
  const positions = new Set(changed?.map(({ position }) => position));
  const skipped = totals.filter((_, index) => !positions.has(index + 1));
  const reason = 'a trigger or a policy skipped the change to its stock row';
  throw new StockError(rowsOf({ release, totals: skipped.length > 0 ? skipped : totals }), 'failed', reason);
}

export function updateStockSql(release: Release, totals = totalsSql(release)): string {
  const { subtract, belowZero, add, set } = release;
  // With `fail` too, or a CHECK on the counter would fail the batch before its orders can be told apart.
  const taken =
    belowZero === 'note'
      ? 'total.ot_quantity'
      : `least(total.ot_quantity, greatest(stock.${subtract ?? ''}, 0))`;
  const changes = [
    subtract && `${subtract} = stock.${subtract} - ${taken}`,
    add && `${add} = stock.${add} + total.ot_quantity`,
    set,
  ];
  return `UPDATE ${release.stock.sql} stock SET ${changes.filter(Boolean).join(', ')}
          FROM ${totals} WHERE ${isItsStockRow(release)}`;
}
