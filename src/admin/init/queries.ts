// The queries in which `init` samples the shop's rows.
import type { Database, Sql } from '../../database/database';
import { columnsNamed, type ShopColumn, type ShopTable } from './shop-schema';

/** No query reads more of a table than its latest rows, unless it goes through an index. */
export const SAMPLE_ROWS = 20_000;
const STATEMENT_TIMEOUT_MS = 3000;
const LOCK_TIMEOUT_MS = 500;

/** The values of the columns asked for, as text. */
export type Row = (string | null)[];

export async function readClockMs(database: Database): Promise<number | undefined> {
  const { dialect } = database.backend;
  const [row] = await database.rows<{ ms: number }>(`SELECT ${dialect.epochMs(dialect.now)} AS ms`);
  return row?.ms;
}

/** The column's distinct values in the latest rows, the commonest first. */
export async function readValues(
  database: Database,
  table: ShopTable,
  column: ShopColumn,
  limit: number,
): Promise<string[]> {
  const rows = await read<{ value: string }>(
    database,
    `SELECT ${column.spelling.read(column.sql)} AS value FROM ${latest(table, column.sql, SAMPLE_ROWS)}
     WHERE ${column.sql} IS NOT NULL GROUP BY 1 ORDER BY count(*) DESC, 1 LIMIT ${limit}`,
  );
  return rows.map(({ value }) => value);
}

/** Those of the latest `limit` rows that meet the condition. */
export function readLatest(
  database: Database,
  table: ShopTable,
  columns: ShopColumn[],
  limit: number,
  where?: string,
): Promise<Row[]> {
  const source = latest(table, where ? '*' : listOf(columns), limit);
  return readRows(database, columns, `${source} WHERE ${where ?? 'true'}`);
}

export interface Search {
  by: ShopColumn[];
  /** Each fits the types of `by`. */
  keys: string[][];
  columns: ShopColumn[];
  where: string[];
  /** No index serves the search, so it is confined to the latest rows. */
  latestOnly: boolean;
}

export function findRows(database: Database, table: ShopTable, search: Search): Promise<Row[]> {
  const { by, keys, columns, where, latestOnly } = search;
  const needed = where.length > 0 ? '*' : listOf([...by, ...columns]);
  const source = latestOnly ? latest(table, needed, SAMPLE_ROWS) : table.sql;
  const tuples = keys.map(
    (key) => `(${by.map((part, i) => part.spelling.constant(key[i] ?? '')).join(', ')})`,
  );
  const conditions = [`(${by.map(({ sql }) => sql).join(', ')}) IN (${tuples.join(', ')})`, ...where];
  return readRows(database, columns, `${source} WHERE (${conditions.join(') AND (')}) LIMIT ${SAMPLE_ROWS}`);
}

/** How many minutes ago the newest zoneless value was, if read in UTC and if read in the database's zone. */
export function readNewestAges(
  database: Database,
  table: ShopTable,
  { sql }: ShopColumn,
): Promise<{ zone: string; minutes: number }[]> {
  const source = latest(table, sql, SAMPLE_ROWS);
  return sample(database, (tx) => tx.backend.survey.readNewestAges(tx, source, sql));
}

async function readRows(database: Database, columns: ShopColumn[], source: string): Promise<Row[]> {
  const values = columns.map(({ sql, spelling }, i) => `left(${spelling.read(sql)}, 300) AS c${i}`);
  const rows = await read<Record<string, string | null>>(
    database,
    `SELECT ${values.join(', ') || 1} FROM ${source}`,
  );
  return rows.map((row) => columns.map((_, i) => row[`c${i}`] ?? null));
}

function read<T>(database: Database, text: string): Promise<T[]> {
  return sample(database, (tx) => tx.rows<T>(text));
}

function sample<T>(database: Database, work: (tx: Sql) => Promise<T>): Promise<T> {
  return database.transaction(work, {
    readOnly: true,
    zone: null,
    lockTimeoutMs: LOCK_TIMEOUT_MS,
    statementTimeoutMs: STATEMENT_TIMEOUT_MS,
    prelude: database.backend.survey.sampling,
  });
}

/** The rows with the highest keys, under the table's own name. */
function latest(table: ShopTable, columnsSql: string, limit: number): string {
  const key = table.indexes.find(({ unique, where, columns }) => unique && !where && !columns.includes(null));
  const order = columnsNamed(table, key?.columns ?? []).map(({ sql }) => `${sql} DESC`);
  const orderBy = order.length > 0 ? `ORDER BY ${order.join(', ')}` : '';
  return `(SELECT ${columnsSql} FROM ${table.sql} ${orderBy} LIMIT ${limit}) ${table.nameSql}`;
}

function listOf(columns: ShopColumn[]): string {
  return [...new Set(columns)].map(({ sql }) => sql).join(', ');
}
