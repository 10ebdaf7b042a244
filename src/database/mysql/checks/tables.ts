import type { BoundTable, Release } from '../../rule/rule';
import type { MysqlRowId } from '../binding';
import { keyOf } from '../key';
import { identifier } from '../sql-text';
import type { LineSource, StockTable } from '../stock';
import type { BoundColumn } from '../values';

export function lineSourceOf({ orders, lines, from, join, where, quantity, key }: Release): LineSource {
  return {
    orders: { sql: orders.table.sql, key: (orders.id as MysqlRowId).key },
    from,
    join: join as LineSource['join'],
    where,
    quantity,
    key: key.map(({ lineColumn }) => columnOf(lines, lineColumn)),
  };
}

export function stockTableOf({ stock, key, stockWhere }: Release): StockTable {
  const names = stock.indexes.find(({ unique }) => unique)?.columns ?? key.map(({ name }) => name);
  return {
    sql: `${stock.sql} stock`,
    key: keyOf(
      stock,
      names.map((name) => columnOf(stock, `stock.${identifier(name ?? '')}`)),
    ),
    match: key.map(({ stockColumn, nullMatches }) => ({
      column: columnOf(stock, `stock.${stockColumn}`),
      nullMatches,
    })),
    where: stockWhere,
  };
}

function columnOf({ columns }: BoundTable, sql: string): BoundColumn {
  return { ...columns.find(({ name }) => sql.endsWith(`.${identifier(name)}`)), sql } as BoundColumn;
}
