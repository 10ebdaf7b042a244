import type { Database, Sql } from '../database/database';
import { literal } from '../database/sql-text';
import { paused } from '../database/rule/conditions';

const gate = ({ own }: Pick<Sql, 'own'>): string => `hashtext(${literal(own.pause)})`;

/** Taken by each firing before it reads the flag, so that `pause` can wait for those under way. */
export function enterGate(of: Pick<Sql, 'own'>): string {
  return `SELECT pg_advisory_xact_lock_shared(${gate(of)})`;
}

/** Once it resolves, no replica fires a rule until `resume`. */
export async function pause(db: Database): Promise<void> {
  await db.run(`INSERT INTO ${db.own.pause} DEFAULT VALUES ON CONFLICT DO NOTHING`);
  await db.transaction((tx) => tx.run(`SELECT pg_advisory_xact_lock(${gate(db)})`), { lockTimeoutMs: 0 });
}

export async function resume(db: Database): Promise<void> {
  await db.transaction(({ models }) => models.pause.deleteMany());
}

export async function isPaused(db: Database): Promise<boolean> {
  return (await readAvailability(db)).paused;
}

/** In one statement, so that it serves as a ping. */
export async function readAvailability(sql: Sql): Promise<{ paused: boolean; readOnly: boolean }> {
  const [row] = await sql.rows<{ paused: boolean; readOnly: boolean }>(
    `SELECT ${paused(sql)} AS paused, current_setting('transaction_read_only')::bool AS "readOnly"`,
  );
  return row ?? { paused: false, readOnly: false };
}
