import type { Column } from '../database/catalog';
import { identifier } from '../database/sql-text';

export interface RowId {
  name: string;
  /** The column. */
  sql: string;
  /** The column as the text under which our own tables know the row. */
  textSql: string;
  /** What an array of ids is cast to. */
  type: string;
  /** True for the rows whose ids are in the array: a parameter, or any expression of the type `text[]`. */
  among(ids: string): string;
  /** The one spelling of an id, or `undefined` where no row could have it. */
  normalize(id: string): string | undefined;
}

const INTEGER_BITS: Record<string, bigint | undefined> = { smallint: 16n, integer: 32n, bigint: 64n };

/** `undefined` for a type that cannot serve as an id. */
export function rowId(tableSql: string, column: Column): RowId | undefined {
  const normalize = normalizer(column.type);
  const sql = `${tableSql}.${identifier(column.name)}`;
  const textSql = `(${sql}::text COLLATE "C")`;
  const type = widestType(column.type);
  const among = (ids: string): string => `${sql} = ANY(${ids}::${type}[])`;
  return normalize && { name: column.name, sql, textSql, type, among, normalize };
}

/** Integers of all widths share their indexes, and the widest overflows on none. */
export function widestType(type: string): string {
  return INTEGER_BITS[type] ? 'bigint' : type;
}

function normalizer(type: string): RowId['normalize'] | undefined {
  const bits = INTEGER_BITS[type];
  if (bits) return (id) => wholeNumber(id, 2n ** (bits - 1n));
  if (type === 'numeric') return (id) => wholeNumber(id, 10n ** 255n);
  if (type === 'uuid') return uuid;
  if (type === 'text' || type === 'character varying') return text;
  if (type === 'bpchar') return (id) => text(id.replace(/ +$/, ''));
  if (/(^|\.)citext$/.test(type)) return (id) => text(id.toLowerCase());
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
