import { MAX_DATA_BYTES } from '../config/call-settings';
import { literal } from '../database/sql-text';

export const DATA_TOO_LARGE = `its "data" comes to more than ${MAX_DATA_BYTES} bytes of JSON`;

/**
 * SQL for a rule's `data` as JSON text, which Postgres writes so that numbers keep every digit. It is cut just past
 * the limit, so that a huge value never leaves the database.
 */
export function dataSql(data: Record<string, string>): string {
  const pairs = Object.entries(data).map(([name, sql]) => `${literal(name)}, (${sql})`);
  return `left(json_build_object(${pairs.join(', ')})::text, ${MAX_DATA_BYTES + 1})`;
}

export function isTooLarge(data: string | null | undefined): boolean {
  return Buffer.byteLength(data ?? '') > MAX_DATA_BYTES;
}
