import type { ShopColumn, ShopTable } from '../../database/survey';

export type { ShopColumn, ShopTable };

export interface Key {
  columns: ShopColumn[];
  /** The key is unique only among the rows that meet this. */
  where: string | null;
}

export function isNumber({ kind }: ShopColumn): boolean {
  return kind === 'number';
}

export function isTimestamp({ kind }: ShopColumn): boolean {
  return kind === 'instant' || kind === 'localTime';
}

export function columnsNamed(table: ShopTable, names: (string | null)[]): ShopColumn[] {
  return names.flatMap((name) => table.columns.filter((column) => column.name === name));
}

/** The primary key first. A table partitioned by time must have the time in each key, though the rest is unique. */
export function uniqueKeys(table: ShopTable): Key[] {
  return table.indexes
    .filter(({ unique, columns }) => unique && !columns.includes(null))
    .map(({ columns, where }) => ({
      columns: columnsNamed(table, columns).filter(
        (column) => !table.partitioned || !(isTimestamp(column) || column.kind === 'other'),
      ),
      where,
    }))
    .filter(({ columns }) => columns.length > 0);
}

export function primaryKey(table: ShopTable): ShopColumn[] {
  return uniqueKeys(table).find(({ where }) => where === null)?.columns ?? [];
}
