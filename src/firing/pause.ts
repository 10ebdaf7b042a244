import type { Database, Sql } from '../database/database';
import { PAUSED } from '../rules/conditions';

const GATE = `hashtext('order_timeout.pause')`;

/** Taken by each firing before it reads the flag, so that `pause` can wait for those under way. */
export const ENTER_GATE = `SELECT pg_advisory_xact_lock_shared(${GATE})`;

/** Once it resolves, no replica fires a rule until `resume`. */
export async function pause(db: Database): Promise<void> {
  await db.run('INSERT INTO order_timeout.pause DEFAULT VALUES ON CONFLICT DO NOTHING');
  await db.transaction((tx) => tx.run(`SELECT pg_advisory_xact_lock(${GATE})`), { lockTimeoutMs: 0 });
}

export async function resume(sql: Sql): Promise<void> {
  await sql.run('DELETE FROM order_timeout.pause');
}

export async function isPaused(sql: Sql): Promise<boolean> {
  const [row] = await sql.rows<{ paused: boolean }>(`SELECT ${PAUSED} AS paused`);
  return row?.paused ?? false;
}
