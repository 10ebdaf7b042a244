import type { Sql } from '../database';
import { byIds, withoutWaiting, type KeyedTable } from './lock-rows';
import { selectJson } from './select-json';
import { literal } from './sql-text';
import { isInteger } from './types';
import { equalsColumn, equalsText, textSql, type BoundColumn } from './values';

/** Where an order's lines are. */
export interface LineSource {
  orders: KeyedTable;
  /** An item of FROM. */
  from: string;
  join: { line: BoundColumn; order: BoundColumn }[];
  where?: string;
  quantity: string;
  /** The columns that name the stock row. */
  key: BoundColumn[];
}

export type Line = [orderId: string, quantity: string, ...key: (string | null)[]];

/** It locks nothing. The lines are never joined in an UPDATE, which would lock them all in share mode. */
export function readLines(tx: Sql, source: LineSource, ids: readonly string[]): Promise<Line[]> {
  const { orders, from, join, where = 'true', quantity, key } = source;
  const columns = [`CAST(coalesce(${quantity}, 0) AS CHAR)`, ...key.map(textSql)];
  const direct = directColumn(source);
  if (direct) {
    const list = orders.key.list(ids).sql;
    return selectJson(
      tx,
      [textSql(direct), ...columns],
      `FROM ${from} WHERE ${direct.sql} IN (${list}) AND ${where}`,
    );
  }
  // Under names of their own, so that a bare name in `where` means the line's column.
  const joined = join.map(({ order }, index) => `${order.sql} AS ot_${index}`);
  const same = join.map(({ line, order }, index) =>
    equalsColumn(line, { ...order, sql: `ot_order.ot_${index}` }),
  );
  return selectJson(
    tx,
    ['ot_order.ot_id', ...columns],
    `FROM (SELECT ${orders.key.textSql} AS ot_id, ${joined.join(', ')} ${byIds(orders, ids)}) ot_order
     JOIN ${from} ON ${same.join(' AND ')} WHERE ${where}`,
  );
}

/** The line's column, where it holds the order's id and spells it alike. Then even lines without an index cost one scan. */
function directColumn({ orders, join: [first, ...others] }: LineSource): BoundColumn | undefined {
  const [id, ...rest] = orders.key.columns;
  if (!first || others.length > 0 || rest.length > 0 || first.order.name !== id?.name) return undefined;
  return isInteger(id) && isInteger(first.line) ? first.line : undefined;
}

/** The stock table. Its `key` is its primary key, and its `sql` gives it the alias `stock`. */
export interface StockTable extends KeyedTable {
  match: { column: BoundColumn; nullMatches: boolean }[];
  where?: string;
}

/**
 * The stock rows that each key matches, as pairs of the key's position and the row's id. Keys that differ as text
 * may match one row, such as `sku-1` and `SKU-1 `, so quantities are summed by id. It locks nothing.
 */
export function findStock(
  tx: Sql,
  stock: StockTable,
  keys: (string | null)[][],
): Promise<[position: number, id: string][]> {
  const parts = stock.match.map(
    (_, index) => `ot_${index} VARCHAR(1000) CHARACTER SET utf8mb4 PATH '$[${index}]'`,
  );
  const same = stock.match.map(({ column, nullMatches }, index) => {
    const equal = equalsText(column, `ot_key.ot_${index}`);
    return nullMatches ? `(${equal} OR ${column.sql} IS NULL AND ot_key.ot_${index} IS NULL)` : equal;
  });
  return selectJson(
    tx,
    ['ot_key.ot_position - 1', stock.key.textSql],
    `FROM JSON_TABLE(${literal(JSON.stringify(keys))}, '$[*]' COLUMNS (ot_position FOR ORDINALITY, ${parts.join(', ')})) ot_key
     STRAIGHT_JOIN ${stock.sql} ON ${same.join(' AND ')} WHERE ${stock.where ?? 'true'}`,
  );
}

export interface StockChange {
  subtract?: BoundColumn;
  /** An unsigned counter always does. */
  stopAtZero?: boolean;
  add?: BoundColumn;
  set?: string;
}

/** Gives quantities back to locked stock rows, by id. Resolves to the number of rows that still met `where`. */
export function addToStock(
  tx: Sql,
  stock: StockTable,
  change: StockChange,
  quantities: Map<string, string>,
): Promise<number> {
  const idsByQuantity = new Map<string, string[]>();
  for (const [id, quantity] of quantities) {
    if (!idsByQuantity.has(quantity)) idsByQuantity.set(quantity, []);
    idsByQuantity.get(quantity)?.push(id);
  }
  // One table and no join, so that a subquery in `set` locks nothing. There are few different quantities.
  const cases = [...idsByQuantity].map(([each, ids]) => `WHEN ${stock.key.among(ids)} THEN ${each}`);
  const quantity = `CASE ${cases.join(' ')} END`;
  const { subtract, stopAtZero, add, set } = change;
  const taken = (counter: BoundColumn): string =>
    stopAtZero || counter.unsigned ? `LEAST(${quantity}, GREATEST(${counter.sql}, 0))` : quantity;
  // MySQL assigns from left to right, so `set` comes first and reads the counters as they were, as on Postgres.
  const changes = [
    set,
    subtract && `${subtract.sql} = ${subtract.sql} - ${taken(subtract)}`,
    add && `${add.sql} = ${add.sql} + ${quantity}`,
  ];
  return tx.run(
    withoutWaiting(
      `UPDATE ${stock.sql} ${stock.key.hint} SET ${changes.filter(Boolean).join(', ')}
       WHERE ${stock.key.among([...quantities.keys()])} AND ${stock.where ?? 'true'}`,
    ),
  );
}
