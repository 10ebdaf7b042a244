import type { Database, Sql } from '../database';
import { isTimeout } from '../errors';
import type { OwnTables } from '../own-tables';
import { selectWithin } from './lock-rows';
import type { MysqlOwnTables } from './own-tables';

const [PAUSE, STOCK] = [1, 2];

const row = (own: OwnTables, id: number): string => `FROM ${(own as MysqlOwnTables).gate} WHERE id = ${id}`;

export function enterGateSql(own: OwnTables): string {
  return `SELECT id ${row(own, PAUSE)} /*!80000 FOR SHARE */ /*M! LOCK IN SHARE MODE */`;
}

/**
 * Taken by each firing before it reads the pause flag. It never waits, so it may follow a stock row's lock.
 * False while someone is pausing, when nothing may fire.
 */
export async function enterGate(tx: Sql): Promise<boolean> {
  return (await tx.rows(`${enterGateSql(tx.own)} SKIP LOCKED`)).length > 0;
}

export async function waitForFirings(db: Database): Promise<void> {
  await db.transaction((tx) => tx.rows(`SELECT id ${row(tx.own, PAUSE)} FOR UPDATE`), { lockTimeoutMs: 0 });
}

/**
 * Waits for the firing that holds stock to commit, or gives up after the limit. Otherwise our own batches would find
 * each other's stock busy, and roll back. Whoever has the turn waits for no row, so this closes no cycle.
 */
export async function takeTurn(tx: Sql, limitMs: number): Promise<void> {
  const free = await tx.rows(`SELECT id ${row(tx.own, STOCK)} FOR UPDATE SKIP LOCKED`);
  if (free.length > 0 || limitMs === 0) return;
  await tx.run('SAVEPOINT ot_turn');
  try {
    await tx.rows(selectWithin(limitMs, `${row(tx.own, STOCK)} FOR UPDATE`));
  } catch (error) {
    if (!isTimeout(error)) throw error;
    await tx.run('ROLLBACK TO ot_turn');
  }
}
