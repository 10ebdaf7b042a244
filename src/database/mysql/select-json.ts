import type { Sql } from '../database';
import { mysqlDialect } from './dialect';

/** A query's rows as arrays, in no order. They come back as one value, because Prisma copies each row several times. */
export async function selectJson<Row extends unknown[]>(
  sql: Sql,
  columns: string[],
  rest: string,
): Promise<Row[]> {
  const [row] = await sql.rows<{ json: string }>(`SELECT ${mysqlDialect.jsonRows(columns)} AS json ${rest}`);
  return JSON.parse(row?.json ?? '[]') as Row[];
}
