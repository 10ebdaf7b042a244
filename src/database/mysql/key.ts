import { parse } from 'lossless-json';
import { uniqueIndexWithin, type Table } from '../catalog';
import { EXACT, identifier, Verbatim } from './sql-text';
import { isInteger } from './types';
import { constant, normalize, textSql, type BoundColumn } from './values';

/** Finds rows by id. A key of several columns is one id too: the JSON text of an array of strings. */
export interface Key {
  columns: BoundColumn[];
  /** The id as text. */
  textSql: string;
  /**
   * Follows the table's name wherever `among` is used. Once the ids are a large share of the table, the
   * optimizer would rather scan it, and a scan waits for every locked row that it passes.
   */
  hint: string;
  /** True for the rows with these ids, as the columns' collations see them. */
  among(ids: readonly string[]): string;
  /** The value for `IN ($1)`, without the ids that no row could have. */
  list(ids: readonly string[]): Verbatim;
  /** The one spelling of an id, or `undefined` where no row could have it. */
  normalize(id: string): string | undefined;
}

const PLAIN_NUMBER = /^[1-9]\d{0,17}$/;

export function keyOf(table: Table, columns: BoundColumn[]): Key {
  const names = columns.map(({ name }) => name);
  const index =
    uniqueIndexWithin(table, names) ?? table.indexes.find((each) => names.includes(each.columns[0] ?? ''));
  const eachPart = (id: string, convert: typeof constant): string[] | undefined => {
    const parts = columns.length === 1 ? [id] : readParts(id);
    if (parts?.length !== columns.length) return undefined;
    const converted = columns.map((column, position) => convert(column, parts[position] ?? ''));
    return converted.every((part) => part !== undefined) ? converted : undefined;
  };
  const texts = columns.map(textSql);
  const constants = (id: string): string[] | undefined => eachPart(id, constant);
  const rowsOf = (ids: readonly string[]): string[][] =>
    ids.map(constants).filter((row) => row !== undefined);
  const sqls = columns.map(({ sql }) => sql);
  const isWhole = columns.length === 1 && columns.every(isInteger);
  // A batch lists its ids in several statements, and nearly all are plain numbers.
  const list = (ids: readonly string[]): string =>
    isWhole && ids.length > 0 && ids.every((id) => PLAIN_NUMBER.test(id))
      ? ids.join()
      : listSql(columns.length, rowsOf(ids));
  // JSON_ARRAY would put a space after each comma.
  const text =
    texts.length === 1
      ? texts.join()
      : `CONCAT('[', ${texts.map((part) => `JSON_QUOTE(${part})`).join(`, ',', `)}, ']')`;
  return {
    columns,
    textSql: `(${text} ${EXACT})`,
    hint: index ? `FORCE INDEX (${identifier(index.name)})` : '',
    among: (ids) => (sqls.length === 1 ? `${sqls.join()} IN (${list(ids)})` : among(sqls, rowsOf(ids))),
    list: (ids) => new Verbatim(list(ids)),
    normalize(id) {
      const parts = eachPart(id, normalize);
      return parts && (parts.length === 1 ? parts[0] : JSON.stringify(parts));
    },
  };
}

/** Each row that is read is compared with each term of an OR, and with a list by binary search. */
const MOST_TERMS = 200;

/** As `a = 1 AND b IN (…) OR …` where that has few terms: MySQL 8.0 scans for a long `(a, b) IN (…)` with few values of `a`. */
function among(names: string[], rows: string[][]): string {
  const asList = (): string => `(${names.join(', ')}) IN (${listSql(names.length, rows)})`;
  if (rows.length === 0) return asList();
  const terms = new Map<string, string[]>();
  for (const row of rows) {
    const start = names
      .map((name, position) => (position < names.length - 1 ? `${name} = ${row[position] ?? ''}` : name))
      .join(' AND ');
    if (!terms.has(start)) terms.set(start, []);
    terms.get(start)?.push(row.at(-1) ?? '');
  }
  if (terms.size > MOST_TERMS) return asList();
  return `(${[...terms].map(([start, lasts]) => `${start} IN (${lasts.join(',')})`).join(' OR ')})`;
}

function listSql(width: number, rows: string[][]): string {
  const [first = Array<string>(width).fill('NULL'), second] = rows;
  if (width === 1) return rows.join(',') || 'NULL';
  // MariaDB scans the table for an UPDATE with a list of one row, `(a, b) IN ((1, 2))`.
  return `(${(second ? rows : [first, first]).join('),(')})`;
}

/** A part may be typed as a number, and keeps every digit. */
function readParts(id: string): string[] | undefined {
  try {
    const parts = parse(id, null, (digits) => digits);
    return Array.isArray(parts) && parts.every((part) => typeof part === 'string') ? parts : undefined;
  } catch {
    return undefined;
  }
}
