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
  /** The table, as FROM or UPDATE names it beside `among`. */
  from: string;
  /** The value for the parameter of `among` and `select`. */
  list(ids: readonly string[]): unknown;
  /** True for the rows whose ids are in the parameter. Postgres also takes any expression of the type `text[]`. */
  among(ids: string): string;
  /** Those keys, to stand in `IN (…)`. On Postgres it is a SELECT, with the key's own column names. */
  select(ids: string): string;
  /** The one spelling of an id, or `undefined` where no row could have it. */
  normalize(id: string): string | undefined;
}

export const INTEGERS = ['smallint', 'integer', 'bigint'];

export function canBeId(type: string): boolean {
  return (
    [...INTEGERS, 'numeric', 'uuid', 'text', 'character varying', 'bpchar'].includes(type) || isCitext(type)
  );
}

/** Integers of all widths share their indexes, and the widest still fits a column that is widened later. */
export function widestType(type: string): string {
  return INTEGERS.includes(type) ? 'bigint' : type;
}

export function isCitext(type: string): boolean {
  return /(^|\.)citext$/.test(type);
}
