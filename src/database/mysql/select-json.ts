import type { Sql } from '../database';
import { mysqlDialect } from './dialect';

/** A query's rows as arrays, in no order. They come back as one value, because Prisma copies each row several times. */
export async function selectJson<Row extends unknown[]>(
  sql: Sql,
  columns: string[],
  rest: string,
): Promise<Row[]> {
  const [row] = await sql.rows<{ json: string; count: bigint }>(
    `SELECT ${mysqlDialect.jsonRows(columns)} AS json, count(*) AS count ${rest}`,
  );
  const rows = parseWhole(row?.json ?? '');
  if (rows?.length === Number(row?.count)) return rows as Row[];
  // Past `max_allowed_packet` the server cuts the value, or gives NULL, with no more than a warning.
  const each = await sql.rows<{ json: string }>(
    `SELECT CAST(JSON_ARRAY(${columns.join(', ')}) AS CHAR) AS json ${rest}`,
  );
  return each.map(({ json }) => JSON.parse(json) as Row);
}

function parseWhole(json: string): unknown[] | undefined {
  try {
    return JSON.parse(json) as unknown[];
  } catch {
    return undefined;
  }
}
