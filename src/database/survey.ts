// The shop's tables as `init` sees them, in terms that hold for any database.
import type { Database, Sql } from './database';

export interface Survey {
  /** The shop's tables, with what tells of their meaning. Those of `schema` are among them, wherever that is. */
  readTables(db: Database, schema?: string): Promise<ShopTable[]>;
  /** Keeps a transaction that samples rows light. */
  sampling: string[];
  /** How many minutes ago the newest zoneless time in `source` was, if read in UTC and in the database's zone. */
  readNewestAges(tx: Sql, source: string, column: string): Promise<{ zone: string; minutes: number }[]>;
}

/** SQL for one column, which a statement may name as `sql`. */
export interface Spelling {
  /** The text in which its value is read. */
  read(sql: string): string;
  /** Such a text as a constant. */
  constant(value: string): string;
  /** For comparing with a column of another kind. */
  asText(sql: string): string;
  /** For a setting that is stored as text or JSON, perhaps in quotes. */
  asNumber(sql: string): string;
  /** The present, for a column that counts from 1970. */
  epochNow(unit: 's' | 'ms'): string;
}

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
  /** The database sets it to the present at each change of the row. */
  movesOnUpdate?: boolean;
  comment: string | null;
  spelling: Spelling;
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
  /** Why no rule can use it as it is, and what to do about that. */
  unfit?: string;
  columns: ShopColumn[];
  /** The primary key comes first. */
  indexes: ShopIndex[];
  foreignKeys: { columns: string[]; schema: string; table: string; targets: string[] }[];
  updateTriggers: { name: string; body: string }[];
}
