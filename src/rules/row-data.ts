import { MAX_DATA_BYTES } from '../config/call-settings';
import type { Dialect } from '../database/dialect';

export const DATA_TOO_LARGE = `its "data" comes to more than ${MAX_DATA_BYTES} bytes of JSON`;

/**
 * SQL for a rule's `data` as JSON text, which the database writes so that numbers keep every digit. It is cut just past
 * the limit, so that a huge value never leaves the database.
 */
export function dataSql(dialect: Dialect, data: Record<string, string>): string {
  const fields = Object.entries(data).map(([name, sql]) => [name, `(${sql})`] as const);
  return `left(${dialect.jsonObject(Object.fromEntries(fields))}, ${MAX_DATA_BYTES + 1})`;
}

export function isTooLarge(data: string | null | undefined): boolean {
  return Buffer.byteLength(data ?? '') > MAX_DATA_BYTES;
}
