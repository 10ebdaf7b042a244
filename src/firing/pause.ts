import type { Database, Sql } from '../database/database';
import { allPaused } from '../database/rule/conditions';

/** All rules are. */
export async function isPaused(db: Database): Promise<boolean> {
  return (await readAvailability(db)).paused;
}

/** In one statement, so that it serves as a ping. */
export async function readAvailability(sql: Sql): Promise<{ paused: boolean; readOnly: boolean }> {
  const [row] = await sql.rows<{ paused: unknown; readOnly: unknown }>(
    `SELECT ${allPaused(sql)} AS paused, ${sql.backend.firing.readOnlySql} AS "readOnly"`,
  );
  return { paused: Boolean(row?.paused), readOnly: Boolean(row?.readOnly) };
}
