import type { Database, Sql } from '../../database';
import { epochMs, NOW, valueSql } from '../sql-text';

/** Well under `max_allowed_packet`, which is 16 MB on MariaDB, even at three bytes for a character. */
const STATEMENT_CHARACTERS = 1_000_000;

/** A deadline's value, spelled as our tables give it back. */
export function storedValue(valueSql: string): string {
  return `CAST(CAST(${valueSql} AS DECIMAL(30, 6)) AS CHAR)`;
}

/** To the millisecond, so that an instant made from it can be compared with a Date. */
export async function readClock(sql: Sql): Promise<number> {
  const [clock] = await sql.rows<{ ms: number }>(`SELECT ${epochMs(NOW)} AS ms`);
  return Math.floor(Number(clock?.ms));
}

/**
 * Inserts or updates rows whose first two values are their rule and their id. It goes in the order of the primary
 * key, as every statement does that locks several, so that replicas cannot deadlock. The assignments run from left
 * to right, and each sees the results of those before it.
 */
export async function upsert(
  tx: Sql,
  into: string,
  rows: [rule: string, id: string, ...unknown[]][],
  assignments: string,
): Promise<void> {
  const inOrder = rows
    .map((row) => ({ key: Buffer.from(row[1]), values: `(${valueSql(row)})` }))
    .sort((a, b) => a.key.compare(b.key));
  let chunk = '';
  for (const [position, { values }] of inOrder.entries()) {
    chunk += chunk ? `,${values}` : values;
    if (chunk.length < STATEMENT_CHARACTERS && position < inOrder.length - 1) continue;
    await tx.run(`INSERT INTO ${into} VALUES ${chunk} ON DUPLICATE KEY UPDATE ${assignments}`);
    chunk = '';
  }
}

/**
 * Picks keys without a lock, then has `claim` lock those rows by key and check them again: a locking read that
 * sorts would lock every candidate. Where another replica took them all, it picks again.
 */
export async function pickAndClaim<Claim>(
  db: Database,
  pick: () => Promise<string[]>,
  claim: (tx: Sql, keys: string[]) => Promise<Claim[]>,
): Promise<Claim[]> {
  for (;;) {
    const keys = await pick();
    if (keys.length === 0) return [];
    const claims = await db.transaction((tx) => claim(tx, keys));
    if (claims.length > 0) return claims;
  }
}
