import type { Database, Sql } from './database';
import type { BoundTable, Release, Rule } from './rule/rule';

/** What `doctor` and the reports must ask each database in its own way. None of it changes anything. */
export interface Checks {
  describeServer(sql: Sql): Promise<ServerFacts>;
  /** What the user needs on our own tables, as the predicate of a sentence. */
  ownAccess(sql: Sql): string;
  /** Plans each of the rule's statements without running it, which checks names, types and grants alike. */
  planStatements(db: Database, rule: Rule): Promise<Remark[]>;
  /** Where a rule that works could still hold up a checkout, or fire at the wrong time, on this database. */
  findHazards(db: Database, rule: Rule): Promise<Remark[]>;
  /** The ways in which the table could be read for what follows WHERE. */
  readScans(tx: Sql, table: BoundTable, condition: string): Promise<Scan[]>;
  /** How the tables would be read for the lines of one order. */
  readLineScans(tx: Sql, release: Release): Promise<LineScan[]>;
  estimateRows(tx: Sql, table: BoundTable, terms: string[]): Promise<number>;
  readPartialUniqueIndexes(tx: Sql, table: BoundTable): Promise<IndexDefinition[]>;
  /** An index may have an expression as a key, and a comparison with that expression uses it. */
  indexesExpressions: boolean;
  createIndexSql(table: IndexedTable, keys: string[], options?: IndexOptions): string;
  /** As SQL; empty where there is none. */
  readDefault(tx: Sql, table: BoundTable, column: string): Promise<string>;
  mayRead(tx: Sql, table: BoundTable, column: string): Promise<boolean>;
  readStockSamples(tx: Sql, release: Release, ids: string[]): Promise<StockSample[]>;
  /** Those of the bundled shop. */
  countPendingOrders(db: Database): Promise<number>;
  /** As `id.among`, with the ids written into the SQL. */
  amongSql(id: Rule['id'], ids: string[]): string;
}

export interface ServerFacts {
  /** For messages, such as "version 17". */
  version: string;
  /** As GRANT takes it. */
  user: string;
  readOnly: boolean;
  /** Why the service cannot run on this server. */
  refusal?: { message: string; fix: string };
  /** The statements that would let the user create our tables; absent where the user may already. */
  grantToMigrate?: string;
}

export interface Remark {
  level: 'warning' | 'fatal';
  /** The setting that it is about, within the rule. */
  key?: string;
  message: string;
  fix: string;
}

/** One table, or partition, that a plan reads. Its strings are SQL. */
export interface Scan {
  label: string;
  sql: string;
  /** Its own oid, and those of the tables that it is a partition of. */
  oids: number[];
  index?: IndexDefinition & { condition: string };
}

export interface LineScan extends Scan {
  /** The columns that are compared with the order's key on each row that is read. */
  lookedUp: string[];
}

export interface IndexDefinition {
  name: string;
  keys: string[];
  /** Empty unless it is partial. */
  predicate: string;
}

export type IndexedTable = Pick<BoundTable, 'sql'> & Partial<Pick<BoundTable, 'partitioned' | 'columns'>>;

export interface IndexOptions {
  unique?: boolean;
  /** The rows that it needs to hold. */
  where?: string;
  /** Where an index cannot be partial, the columns that come first in place of `where`. */
  narrowedBy?: string[];
}

/** The lines of some orders that name one stock row. The quantities are text, so that decimals stay exact. */
export interface StockSample {
  key: (string | null)[];
  orders: string[];
  /** An order that has several of them. */
  repeatedIn: string | null;
  quantity: string;
  /** A quantity with more digits than the counters keep. */
  fraction: string | null;
  /** Stock rows with that key, and those of them that meet `stockWhere`. */
  existing: number;
  matching: number;
  /** The count to subtract from, where it is less than the quantity. */
  short: string | null;
  /** The count to add to, where it is below zero. */
  negative: string | null;
}
