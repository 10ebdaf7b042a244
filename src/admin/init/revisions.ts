// A column called "version" is either an optimistic lock, which every change must raise, or the number of a
// revision that other rows refer to, and raising that would cut the order off from its lines.
import type { Child } from './find-children';
import { fromColumns, type Link } from './links';
import { bestNamed, snakeCase } from './names';
import { isNumber, type ShopColumn, type ShopTable } from './shop-schema';

const LOCK = /^(lock|row)_version$|^opt_?lock(_version)?$/;
const VERSION = /^(version|revision)$/;

export interface Version {
  column: ShopColumn;
  /** The tables that may refer to it. With none, it is taken for a lock. */
  sharedWith: ShopTable[];
}

export function findVersion(tables: ShopTable[], orders: ShopTable, children: Child[]): Version | undefined {
  const [column] = bestNamed(orders.columns.filter(isNumber), LOCK, VERSION);
  if (!column || LOCK.test(snakeCase(column.name))) return column && { column, sharedWith: [] };
  const sharing = children.filter(({ table }) => copyIn(table, column));
  const others = tables.filter(
    (table) => table !== orders && !children.some((child) => child.table === table),
  );
  // An ORM that locks this way gives the column to unrelated tables as well.
  const isEverywhere = others.filter((table) => copyIn(table, column)).length * 2 > others.length;
  const isReferredTo = sharing.some(({ links }) => links.some((link) => isRevisionOf(link, column)));
  return { column, sharedWith: isEverywhere && !isReferredTo ? [] : sharing.map(({ table }) => table) };
}

/** The child's column for the order's revision, if its name or an index shows that rows are found by it. */
export function isRevisionOf(link: Link, version: ShopColumn): ShopColumn | undefined {
  const copy = link.from !== link.to && VERSION.test(snakeCase(version.name)) && copyIn(link.from, version);
  if (!copy || fromColumns(link).includes(copy)) return undefined;
  const isIndexed = link.from.indexes.some(({ columns }) =>
    [copy, ...fromColumns(link)].every(({ name }) => columns.includes(name)),
  );
  return isIndexed || snakeCase(copy.name).startsWith('order_') ? copy : undefined;
}

function copyIn({ columns }: ShopTable, version: ShopColumn): ShopColumn | undefined {
  const name = snakeCase(version.name);
  return bestNamed(columns, new RegExp(`^order_${name}$`), new RegExp(`^${name}$`))[0];
}
