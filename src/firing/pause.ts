import type { Database, Sql } from '../database/database';
import { allPaused } from '../database/rule/conditions';

/** Once it resolves, no replica fires a rule until `resume`. */
export async function pause(db: Database): Promise<void> {
  await db.transaction(({ models }) => models.pause.createMany({ data: [{}], skipDuplicates: true }));
  await db.backend.firing.waitForFirings(db);
}

export async function resume(db: Database): Promise<void> {
  await db.transaction(({ models }) => models.pause.deleteMany());
}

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
