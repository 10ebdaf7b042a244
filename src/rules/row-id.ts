import { parse } from 'lossless-json';
import { identifier } from '../database/sql-text';
import type { BoundColumn } from './rule';

/** A row's key. A key of several columns is one id too: the JSON text of an array of strings, `["acme","7"]`. */
export interface RowId {
  columns: BoundColumn[];
  /** For messages: `id`, or `(tenant_id, id)`. */
  name: string;
  /** The column, or the row of several. */
  sql: string;
  /** The key as the text under which our own tables know the row. */
  textSql: string;
  /** What an array of ids is cast to. */
  type: string;
  /** An index rules out that an id names two rows. If not, each firing has to. */
  unique: boolean;
  /** True for the rows whose ids are in the array: a parameter, or any expression of the type `text[]`. */
  among(ids: string): string;
  /** A SELECT of the keys in such an array, with the key's own column names. */
  select(ids: string): string;
  /** The one spelling of an id, or `undefined` where no row could have it. */
  normalize(id: string): string | undefined;
}

const INTEGERS = ['smallint', 'integer', 'bigint'];
const BIGINT_LIMIT = 2n ** 63n;
const NUMERIC_LIMIT = 10n ** 255n;

export function canBeId(type: string): boolean {
  return normalizer(type) !== undefined;
}

export function rowId(columns: BoundColumn[], unique: boolean): RowId {
  const [only, ...others] = columns;
  return { columns, unique, ...(only && others.length === 0 ? ofOne(only) : ofSeveral(columns)) };
}

type Spelling = Omit<RowId, 'columns' | 'unique'>;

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

/** Integers of all widths share their indexes, and the widest still fits a column that is widened later. */
export function widestType(type: string): string {
  return INTEGERS.includes(type) ? 'bigint' : type;
}

export function isCitext(type: string): boolean {
  return /(^|\.)citext$/.test(type);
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
