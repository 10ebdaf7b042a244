// The shop's tables as `init` sees them, in terms that hold for any database.

export type Kind =
  | 'number'
  | 'text'
  | 'uuid'
  | 'boolean'
  | 'instant'
  /** A time without a zone. */
  | 'localTime'
  | 'interval'
  | 'other';

export interface ShopColumn {
  name: string;
  /** The name, quoted only where SQL needs it. */
  sql: string;
  kind: Kind;
  nullable: boolean;
  /** Computed by the database, so it cannot be written. */
  generated: boolean;
  /** The default, if that is a constant. */
  initial: string | null;
  hasDefault: boolean;
  /** Declared exactly as Prisma declares a creation time. */
  madeByPrisma: boolean;
  comment: string | null;
  /** The values that an enum or a check constraint lists. */
  allowed: string[];
}

export interface ShopIndex {
  /** `null` stands for an expression. */
  columns: (string | null)[];
  unique: boolean;
  /** The condition of a partial index. */
  where: string | null;
}

export interface ShopTable {
  schema: string;
  name: string;
  /** Its name needs no schema. */
  visible: boolean;
  /** The name alone, quoted only where SQL needs it. */
  nameSql: string;
  /** The name as a rule's SQL would give it. */
  sql: string;
  partitioned: boolean;
  columns: ShopColumn[];
  /** The primary key comes first. */
  indexes: ShopIndex[];
  foreignKeys: { columns: string[]; schema: string; table: string; targets: string[] }[];
  updateTriggers: { name: string; body: string }[];
}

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
