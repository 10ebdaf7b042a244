import type { Sql } from './database';

const CHUNK = 5000;

/** A table of ours whose primary key is one column. */
export interface SimpleKey {
  table: string;
  column: string;
  type: 'text' | 'bigint';
}

/** Finds the rows without a lock and deletes them by key, because on MySQL a DELETE waits for each row that it passes. */
export async function deleteWhere(
  sql: Sql,
  { table, column, type }: SimpleKey,
  condition: string,
): Promise<void> {
  const { text, deleteByKey, oneOf, list } = sql.backend.dialect;
  for (let found = CHUNK; found === CHUNK;) {
    const rows = await sql.rows<{ found: string }>(
      `SELECT ${text(column)} AS found FROM ${table} WHERE ${condition} LIMIT ${CHUNK}`,
    );
    found = rows.length;
    if (found === 0) return;
    await sql.run(
      `${deleteByKey(table)} WHERE ${oneOf(column, '$1', type)} AND ${condition}`,
      list(rows.map((row) => row.found)),
    );
  }
}
