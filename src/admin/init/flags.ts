import { bestNamed } from './names';
import { meaningsIn } from './read-labels';
import { isTimestamp, type ShopColumn, type ShopTable } from './shop-schema';

const DELETED =
  /^(is_)?(del|deleted?|removed|discarded)(_(at|on|time|date|flag|status))?$|^(date|gmt)_deleted$/;
const LIVE = /^(未删除|正常|存在|否|有效|no|normal|active|not.deleted)|代表存在/i;

export function isFlag({ kind }: ShopColumn): boolean {
  return kind === 'boolean' || kind === 'number';
}

/** For a flag, or for a time that is NULL or 0 until something happens. */
export function isOff(column: ShopColumn): string {
  const { kind, sql, nullable } = column;
  if (kind === 'boolean') return `${sql} IS NOT TRUE`;
  if (isTimestamp(column)) return `${sql} IS NULL`;
  return nullable ? `coalesce(${sql}, 0) = 0` : `${sql} = 0`;
}

export function isOn({ kind, sql }: ShopColumn): string {
  return kind === 'boolean' ? `${sql} IS TRUE` : `${sql} <> 0`;
}

/** The condition for a row that is not soft-deleted, if the table has such rows. */
export function isNotDeleted({ columns }: ShopTable): string[] {
  const conditions = bestNamed(columns, DELETED).flatMap((column) => {
    if (column.kind === 'boolean' || (isTimestamp(column) && column.nullable)) return isOff(column);
    // Not every shop writes 0 for a live row.
    const explained = [...meaningsIn(column.comment ?? '')].find(([, word]) => LIVE.test(word))?.[0];
    const live = explained ?? column.initial;
    if (column.kind === 'number' && (live ?? '0') === '0') return isOff(column);
    if (live === null) return [];
    const value = column.spelling.constant(live);
    return `${column.nullable ? `coalesce(${column.sql}, ${value})` : column.sql} = ${value}`;
  });
  return conditions.slice(0, 1);
}
