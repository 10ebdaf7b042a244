import type { MysqlDatabase, MysqlSql } from './database';

/**
 * Taken by each firing before it reads the pause flag. It never waits, so it may follow a stock row's lock.
 * False while someone is pausing, when nothing may fire.
 */
export async function enterGate(tx: MysqlSql): Promise<boolean> {
  const open = await tx.rows(
    `SELECT id FROM ${tx.own.gate} WHERE id = 1 /*!80000 FOR SHARE */ /*M! LOCK IN SHARE MODE */ SKIP LOCKED`,
  );
  return open.length > 0;
}

/** Resolves once the firings that may have missed a flag, committed just before, have ended. */
export async function waitForFirings(db: MysqlDatabase): Promise<void> {
  await db.transaction((tx) => tx.rows(`SELECT id FROM ${tx.own.gate} WHERE id = 1 FOR UPDATE`), {
    lockTimeoutMs: 0,
  });
}
