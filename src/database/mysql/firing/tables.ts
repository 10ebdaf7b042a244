import { uniqueIndexWithin } from '../../catalog';
import type { BoundColumn as AnyColumn, Release, Rule } from '../../rule/rule';
import type { MysqlRowId } from '../binding';
import { keyOf } from '../key';
import type { KeyedTable } from '../lock-rows';
import { identifier } from '../sql-text';
import type { LineSource, StockTable } from '../stock';
import type { BoundColumn } from '../values';

/** On MySQL every column was described by MySQL's catalog. */
const own = (column: AnyColumn): BoundColumn => column as BoundColumn;

export function keyed({ table, id }: Pick<Rule, 'table' | 'id'>): KeyedTable {
  return { sql: table.sql, key: (id as MysqlRowId).key };
}

export function lineSource({ orders, from, join, where, quantity, lines, key }: Release): LineSource {
  const columnAt = (sql: string): BoundColumn[] =>
    lines.columns
      .filter(({ name }) => sql === `${lines.sql}.${identifier(name)}`)
      .map((column) => own({ ...column, sql }));
  return {
    orders: keyed(orders),
    from,
    join: join.map(({ line, order }) => ({ line: own(line), order: own(order) })),
    where,
    quantity,
    key: key.flatMap(({ lineColumn }) => columnAt(lineColumn)),
  };
}

/** Its rows are locked and changed by a unique key that cannot be NULL or, failing that, by the columns of `match`. */
export function stockTable(release: Release): StockTable {
  const { stock, key, stockWhere } = release;
  const notNull = stock.columns.filter(({ nullable }) => !nullable).map(({ name }) => name);
  const index = stock.indexes.find(({ primary }) => primary) ?? uniqueIndexWithin(stock, notNull);
  const names = index?.columns ?? key.map(({ name }) => name);
  return {
    sql: `${stock.sql} stock`,
    key: keyOf(
      stock,
      names.flatMap((name) => stockColumn(release, identifier(name ?? '')) ?? []),
    ),
    match: key.flatMap(({ stockColumn: quoted, nullMatches }) => {
      const column = stockColumn(release, quoted);
      return column ? { column, nullMatches } : [];
    }),
    where: stockWhere,
  };
}

export function stockColumn({ stock }: Release, quoted: string | undefined): BoundColumn | undefined {
  const column = stock.columns.find(({ name }) => identifier(name) === quoted);
  return column && own({ ...column, sql: `stock.${identifier(column.name)}` });
}
