/** The pieces of SQL that the databases spell differently, so that a statement without other differences is written once. */
export interface Dialect {
  /** For messages. */
  product: 'Postgres' | 'MySQL';
  /** For messages: a clause that says which names must be quoted. */
  quotingAdvice: string;
  /** The operators that bind less tightly than AND. */
  disjunctions: string[];
  identifier: (name: string) => string;
  literal: (text: string) => string;
  /** An instant, as our own tables hold them. It stands still for at least one statement. */
  now: string;
  /** To add to or subtract from an instant. */
  intervalMs: (msSql: string | number) => string;
  /** Of an instant only, not of a difference between two. */
  epochMs: (instantSql: string) => string;
  fromEpochMs: (msSql: string) => string;
  text: (sql: string) => string;
  /** Arrives as a JavaScript number, which a bare count or sum does not. */
  number: (sql: string) => string;
  /** True where a column of ours is in the parameter, whose value `list` makes. */
  oneOf: (columnSql: string, parameter: string, type: 'text' | 'bigint') => string;
  list: (values: readonly string[]) => unknown;
  /** How many ids a column such as the outbox's `history_ids` holds. */
  listLength: (columnSql: string) => string;
  /**
   * A table of ours, for a statement that locks rows by primary key: a scan would wait for the rows that it passes.
   * A SELECT must also read a column from outside the key, or MySQL still walks the index of a small table.
   */
  byKey: (table: string) => string;
  /** A DELETE from such a table, up to its WHERE. */
  deleteByKey: (table: string) => string;
  /** Follows an INSERT, and is followed by the assignments for a row that exists. On MySQL each sees those before it. */
  onConflict: (keyColumns: string) => string;
  /** JSON text. */
  jsonObject: (fields: Record<string, string>) => string;
  /** An aggregate: the JSON text of an array with one array for each row, in no order. */
  jsonRows: (columns: string[]) => string;
  /** The user's SQL over a row, made safe for `lookUp`: in a subquery a bare `updated_at` could mean another table's. */
  overRow: (table: { sql: string; name: string }, expression: string) => string;
  /** An expression over the row of ours that is found, or NULL. */
  lookUp: (expression: string, search: Search) => string;
}

export interface Search {
  /** A table of ours with its alias, and a WHERE clause that its key serves. */
  from: string;
  /** Must equal `value`, which is SQL over the shop's row. */
  column: string;
  value: string;
  /** A row of ours that meets this is found whatever its `column` holds. */
  anyValueIf?: string;
  condition?: string;
}
