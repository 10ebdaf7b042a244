import type { DueSettings } from '../config/settings';
import type { Database, Sql, Transaction, TransactionOptions } from './database';
import type { Bounds, DueColumn } from './rule/deadline';
import type { RowId } from './rule/row-id';
import type { BoundColumn, BoundTable, FollowUp, Rule } from './rule/rule';

/** What a database says of the shop's tables, and how it spells the parts of a rule over them. */
export interface Catalog {
  listTables(sql: Sql, options?: { views?: boolean }): Promise<TableName[]>;
  describeTable(sql: Sql, table: TableName): Promise<Table>;
  listForeignKeys(sql: Sql, table: Omit<TableName, 'visible'>): Promise<ForeignKey[]>;
  /** The columns that a query gives, with its names read as a rule's are. It reads no row. */
  describeQuery(db: Database, query: string): Promise<Column[]>;
  /** For a table that a rule reads or changes. */
  refuseTable(table: BoundTable): Refusal | undefined;
  /** For the user's SQL, where it would run, but not as its author meant. `tables` are those of its rule. */
  refuseSql(sql: string, tables: Table[]): Refusal | undefined;
  /** The views, routines, and tables with triggers or the like, in lower case: SQL that names one may touch any table. */
  readOpaqueNames(sql: Sql): Promise<Set<string>>;
  /** The zone as a transaction takes it, or `undefined` unless it is one zone's name or an offset. */
  resolveZone(sql: Sql, typed: string): Promise<string | undefined>;
  canBeId(column: Column): boolean;
  rowId(table: BoundTable, columns: BoundColumn[], unique: boolean): RowId;
  bounds(column: DueColumn, unit: DueSettings['unit'], zone: string | null): Bounds;
  /** A condition over the stock row, whose alias is `stock`, though the condition may name it by its table. */
  overStockRow(stock: BoundTable, condition: string): string;
  /** Prepares a statement of `then` whose only parameter is `$1`. */
  followUp(sql: Sql, id: RowId, statement: FollowUp): Promise<FollowUp>;
  inRuleTransaction<T>(
    db: Database,
    rule: Rule,
    work: (tx: Transaction) => Promise<T>,
    options: Omit<TransactionOptions, 'zone'>,
  ): Promise<T>;
}

/** Why the service cannot keep its guarantees here, and what to do about it. */
export interface Refusal {
  message: string;
  fix: string;
}

export interface Column {
  name: string;
  /** The type under any domain, without a length, so that a cast to it cuts nothing. */
  type: string;
  /** The database's own name for the type, where `type` is that of its nearest kin on Postgres. */
  declaredType?: string;
  /** The type's `=`. Off the search path, a bare `=` would compare an extension's type, such as citext, as text. */
  equals: string;
  nullable: boolean;
  /** The digits that it keeps after the point; `null` where there is no such limit. */
  scale: number | null;
  /** A sequence fills it. */
  serial: boolean;
}

export interface Index {
  name: string;
  /** `null` stands for an expression. */
  columns: (string | null)[];
  primary: boolean;
  unique: boolean;
  partial: boolean;
}

export interface ForeignKey {
  name: string;
  columns: string[];
  /** The table that it refers to, and the columns there, in the order of `columns`. */
  target: { oid: number; schema: string; name: string; columns: string[] };
}

export interface TableName {
  oid: number;
  schema: string;
  name: string;
  /** On the search path, so its name needs no schema. */
  visible: boolean;
}

export interface Table extends TableName {
  /** A view or a query: it has columns, but no keys. */
  derived: boolean;
  partitioned: boolean;
  /** The columns that it is partitioned by, at any level. */
  partitionKey: { name: string; byRange: boolean }[];
  /** Other tables inherit from it, and its unique indexes do not cover their rows. */
  inherited: boolean;
  /** `CREATE RULE` rewrites the statements on it. */
  rewritten: boolean;
  columns: Column[];
  indexes: Index[];
  foreignKeys: ForeignKey[];
}

/** The unique index that makes these columns name one row at most. */
export function uniqueIndexWithin(table: Table, columns: string[]): Index | undefined {
  return table.indexes.find(
    (index) =>
      index.unique &&
      !index.partial &&
      index.columns.every((name) => name !== null && columns.includes(name)),
  );
}

/** For messages. */
export function typeLabel({ type, declaredType }: Pick<Column, 'type' | 'declaredType'>): string {
  return declaredType ?? type;
}
