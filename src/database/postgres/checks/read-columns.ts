import type { Sql } from '../../database';
import type { BoundTable } from '../../rule/rule';

export async function readDefault(tx: Sql, table: BoundTable, column: string): Promise<string> {
  const [row] = await tx.rows<{ expression: string }>(
    `SELECT pg_get_expr(adbin, adrelid) AS expression FROM pg_attrdef JOIN pg_attribute ON (attrelid, attnum) = (adrelid, adnum)
     WHERE adrelid = $1::int8::oid AND attname = $2::text`,
    table.oid,
    column,
  );
  return row?.expression ?? '';
}

export async function mayRead(tx: Sql, table: BoundTable, column: string): Promise<boolean> {
  const text = `SELECT has_column_privilege($1::int8::oid, $2::text, 'SELECT') AS may`;
  return (await tx.rows<{ may: boolean }>(text, table.oid, column))[0]?.may ?? false;
}
