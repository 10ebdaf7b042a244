import { parse } from 'lossless-json';
import { INTEGERS, isCitext, widestType, type RowId } from '../rule/row-id';
import type { BoundColumn, BoundTable } from '../rule/rule';
import { arrayValue, identifier } from '../sql-text';

const BIGINT_LIMIT = 2n ** 63n;
const NUMERIC_LIMIT = 10n ** 255n;

export function rowId(table: BoundTable, columns: BoundColumn[], unique: boolean): RowId {
  const [only, ...others] = columns;
  return {
    columns,
    unique,
    from: table.sql,
    list: arrayValue,
    ...(only && others.length === 0 ? ofOne(only) : ofSeveral(columns)),
  };
}

type Spelling = Omit<RowId, 'columns' | 'unique' | 'from' | 'list'>;

function ofOne(column: BoundColumn): Spelling {
  const { name, sql, equals } = column;
  const type = widestType(column.type);
  return {
    name,
    sql,
    textSql: `(${sql}::text COLLATE "C")`,
    type,
    among: (ids) => `${sql} ${equals} ANY(${ids}::${type}[])`,
    select: (ids) => `SELECT unnest(${ids}::${type}[]) AS ${identifier(name)}`,
    normalize: (id) => normalizer(column.type)?.(id),
  };
}

function ofSeveral(columns: BoundColumn[]): Spelling {
  const texts = columns.map(({ sql, type }) => (isCitext(type) ? `lower(${sql}::text)` : `${sql}::text`));
  const part = ({ type }: BoundColumn, index: number): string =>
    `(ot_key::json ->> ${index})::${widestType(type)}`;
  // Our tables may still hold ids from when the rule had a key of one column.
  const keys = (ids: string): string => `unnest(${ids}::text[]) ot_key WHERE ot_key LIKE '["%'`;
  const same = columns.map((column, index) => `${column.sql} ${column.equals} ${part(column, index)}`);
  const named = columns.map((column, index) => `${part(column, index)} AS ${identifier(column.name)}`);
  return {
    name: `(${columns.map(({ name }) => name).join(', ')})`,
    sql: `(${columns.map(({ sql }) => sql).join(', ')})`,
    // Postgres escapes the same characters as `JSON.stringify`, in the same way.
    textSql: `(array_to_json(ARRAY[${texts.join(', ')}])::text COLLATE "C")`,
    type: 'text',
    among: (ids) => `EXISTS (SELECT FROM ${keys(ids)} AND ${same.join(' AND ')})`,
    select: (ids) => `SELECT ${named.join(', ')} FROM ${keys(ids)}`,
    normalize(id) {
      const parts = readParts(id);
      if (parts?.length !== columns.length) return undefined;
      const normalized = parts.map((each, index) => normalizer(columns[index]?.type ?? '')?.(each));
      return normalized.includes(undefined) ? undefined : JSON.stringify(normalized);
    },
  };
}

/** A part may be typed as a number, and keeps every digit. */
function readParts(id: string): string[] | undefined {
  try {
    const parts = parse(id, null, (digits) => digits);
    return Array.isArray(parts) && parts.every(isText) ? parts : undefined;
  } catch {
    return undefined;
  }
}

/** Postgres refuses JSON with half of a surrogate pair. */
function isText(part: unknown): part is string {
  return typeof part === 'string' && !/\p{Surrogate}/u.test(part);
}

function normalizer(type: string): RowId['normalize'] | undefined {
  if (INTEGERS.includes(type)) return (id) => wholeNumber(id, BIGINT_LIMIT);
  if (type === 'numeric') return (id) => wholeNumber(id, NUMERIC_LIMIT);
  if (type === 'uuid') return uuid;
  if (type === 'text' || type === 'character varying') return text;
  if (type === 'bpchar') return (id) => text(id.replace(/ +$/, ''));
  if (isCitext(type)) return (id) => text(id.toLowerCase());
  return undefined;
}

function wholeNumber(id: string, limit: bigint): string | undefined {
  if (!/^[+-]?\d+$/.test(id)) return undefined;
  const value = BigInt(id);
  return -limit <= value && value < limit ? String(value) : undefined;
}

function uuid(id: string): string | undefined {
  const bare = id.toLowerCase().replace(/^\{(.*)\}$/, '$1');
  return /^([\da-f]{8})-?([\da-f]{4})-?([\da-f]{4})-?([\da-f]{4})-?([\da-f]{12})$/
    .exec(bare)
    ?.slice(1)
    .join('-');
}

function text(id: string): string | undefined {
  return id.includes('\0') ? undefined : id;
}
