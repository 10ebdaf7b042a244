import type { Sql } from '../database';
import { describeTable, listTables, type MysqlTable } from './catalog';
import { keyOf, type Key } from './key';
import { OPAQUE } from './sql-text';
import { isBinaryUuid, isNumber, type MysqlColumn } from './types';
import type { BoundColumn } from './values';

/** A statement of `then`, with a parameter for each way in which it needs the ids spelt. */
export interface TypedStatement {
  sql: string;
  values(ids: readonly string[]): unknown[];
}

const NAME = String.raw`(?:\x60[^\x60]+\x60|[\p{L}\d_$]+)`;
const COLUMN = String.raw`${NAME}(?:\.${NAME}){0,2}`;
const COLUMNS = String.raw`${COLUMN}|\(\s*${COLUMN}(?:\s*,\s*${COLUMN})*\s*\)`;
const AMONG_IDS = new RegExp(
  String.raw`(${COLUMNS})\s*\b(?:NOT\s+)?IN\s*\(\s*\$1\s*\)|${OPAQUE.source}`,
  'giu',
);

/**
 * Spells the ids as the columns that they are compared with hold them. MySQL compares a VARCHAR with a number as
 * doubles, without its index, so `biz_id IN ($ids)` would also find the rows of orders with nearly the same long id.
 */
export async function typeIds(db: Sql, key: Key, statement: string): Promise<TypedStatement> {
  const tables = await readNamedTables(db, statement);
  const keys = [key];
  const sql = statement.replace(AMONG_IDS, (part, compared?: string) => {
    const names = compared?.match(new RegExp(COLUMN, 'gu')) ?? [];
    const columns = key.columns.map((own, position) => ({
      ...(columnNamed(names[position] ?? '', statement, tables) ?? own),
      sql: own.sql,
    }));
    if (columns.every((column, position) => kindOf(column) === kindOf(key.columns[position] as BoundColumn)))
      return part;
    keys.push(keyOf(tables[0] as MysqlTable, columns));
    return part.replace(/\$1(?=\s*\)$)/, () => `$${keys.length}`);
  });
  return { sql, values: (ids) => keys.map((each) => each.list(ids)) };
}

async function readNamedTables(db: Sql, statement: string): Promise<MysqlTable[]> {
  const words = wordsOf(statement);
  const tables: MysqlTable[] = [];
  for (const table of await listTables(db, { views: true })) {
    if (
      words.includes(table.name.toLowerCase()) &&
      (table.visible || words.includes(table.schema.toLowerCase()))
    )
      tables.push(await describeTable(db, table));
  }
  return tables;
}

/** Where several tables have it, text wins: a column of whole numbers reads a quoted one exactly. */
function columnNamed(typed: string, statement: string, tables: MysqlTable[]): MysqlColumn | undefined {
  const [name, qualifier] = wordsOf(typed).reverse();
  const words = wordsOf(statement).filter((word) => word !== 'as');
  const isCalled = (table: string): boolean =>
    table === qualifier ||
    words.some((word, position) => word === table && words[position + 1] === qualifier);
  const found = tables
    .filter((table) => qualifier === undefined || isCalled(table.name.toLowerCase()))
    .flatMap(({ columns }) => columns.filter((column) => column.name.toLowerCase() === name));
  return found.find((column) => kindOf(column) === 'text') ?? found[0];
}

function wordsOf(sql: string): string[] {
  return (sql.match(new RegExp(NAME, 'gu')) ?? []).map((word) => word.replaceAll('`', '').toLowerCase());
}

function kindOf(column: MysqlColumn): 'number' | 'bytes' | 'text' {
  if (isNumber(column)) return 'number';
  return isBinaryUuid(column) ? 'bytes' : 'text';
}
