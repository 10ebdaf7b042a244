import { ConfigError } from '../../config/error';
import { uniqueIndexWithin } from '../../database/catalog';
import { bestNamed, snakeCase, tableName } from './names';
import type { ShopColumn, ShopTable } from './read-schema';

const LISTED_TABLES = 20;

/** A table whose rows each belong to one order. */
export interface Child {
  name: string;
  table: ShopTable;
  column: ShopColumn;
  /** The column of the orders table that `column` holds. */
  target: ShopColumn;
}

export function findOrders(tables: ShopTable[]): ShopTable {
  if (tables.length === 0) {
    throw new ConfigError("The database has no tables. Check that DATABASE_URL names the shop's database.");
  }
  const candidates = bestNamed(
    tables,
    /^orders?$/,
    /^(t|tb|tbl|oms|shop|store|sales?|customer|trade|mall)_orders?$|^orders?_(info|main|master|headers?)$/,
    /_orders?$/,
  );
  const [found, second] = candidates;
  if (found && !second) return found;
  const names = (found ? candidates : tables).map(tableName);
  const list = [...names.slice(0, LISTED_TABLES), ...(names.length > LISTED_TABLES ? ['…'] : [])].join(', ');
  const cause = found ? 'Several tables could hold the orders' : 'No table is named like one of orders';
  throw new ConfigError(`${cause}. Choose one with --table: ${list}`);
}

export function findId(orders: ShopTable): ShopColumn | undefined {
  const unique = orders.columns.filter(({ name }) => uniqueIndexWithin(orders, [name]));
  const [primary] = orders.indexes[0]?.columns ?? [];
  const named = bestNamed(orders.partitioned ? orders.columns : unique, /^id$/, /^order_id$/);
  return named[0] ?? unique.find(({ name }) => name === primary);
}

/** By their foreign keys or, as many schemas have none, by the names of their columns. */
export function findChildren(tables: ShopTable[], orders: ShopTable): Child[] {
  const id = findId(orders);
  const keys = orders.columns.filter(({ name }) => uniqueIndexWithin(orders, [name]));

  function targetOf(table: ShopTable, { name, references }: ShopColumn): ShopColumn | undefined {
    if (references) {
      const referenced = references.find(({ oid }) => oid === orders.oid)?.column;
      return orders.columns.find((column) => column.name === referenced);
    }
    if (table.schema !== orders.schema || !/^order_(id|no|sn|number|code)$/.test(snakeCase(name)))
      return undefined;
    const namesake = keys.find((key) => snakeCase(key.name) === snakeCase(name));
    return namesake ?? (snakeCase(name) === 'order_id' ? id : undefined);
  }

  return tables
    .filter((table) => table !== orders)
    .flatMap((table) => {
      const links = table.columns.flatMap((column) => {
        const target = targetOf(table, column);
        return target ? [{ name: table.name, table, column, target }] : [];
      });
      return links.find(({ target }) => target === id) ?? links[0] ?? [];
    });
}
