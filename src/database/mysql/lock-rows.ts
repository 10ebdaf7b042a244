import type { Sql } from '../database';
import { isContention, isTimeout } from '../errors';
import type { Key } from './key';
import { selectJson } from './select-json';

export interface KeyedTable {
  sql: string;
  key: Key;
}

export function byIds({ sql, key }: KeyedTable, ids: readonly string[]): string {
  return `FROM ${sql} ${key.hint} WHERE ${key.among(ids)}`;
}

/**
 * Locks those of the rows that nobody else has, and resolves to the id and the `columns` of each. Without a column
 * from outside the key, the optimizer may walk the whole index of a small table.
 */
export function lockFree<Row extends unknown[] = []>(
  tx: Sql,
  table: KeyedTable,
  ids: readonly string[],
  columns: string[] = [],
): Promise<[id: string, ...Row][]> {
  return selectJson(tx, [table.key.textSql, ...columns], `${byIds(table, ids)} FOR UPDATE SKIP LOCKED`);
}

/**
 * Queues for one row, and says whether it got it. It must be the transaction's first lock: InnoDB ends a deadlock
 * by rolling back the transaction that has locked less, and that has to be ours.
 */
export async function waitForRow(tx: Sql, table: KeyedTable, id: string, limitMs: number): Promise<boolean> {
  try {
    await tx.rows(selectWithin(limitMs, `${byIds(table, [id])} FOR UPDATE`));
    return true;
  } catch (error) {
    if (!isTimeout(error) && !isContention(error)) throw error;
    await startOver(tx);
    return false;
  }
}

/** A lock wait can be limited only in whole seconds, but a SELECT in milliseconds. */
export function selectWithin(limitMs: number, rows: string): string {
  const ms = Math.max(1, Math.round(limitMs));
  return `/*M! SET STATEMENT max_statement_time = ${ms / 1000} FOR */ SELECT /*+ MAX_EXECUTION_TIME(${ms}) */ 1 ${rows}`;
}

/** Undoes all that the transaction has done. Unlike a savepoint, this frees its locks. */
export async function startOver(tx: Sql): Promise<void> {
  await tx.run('ROLLBACK AND CHAIN');
}

/**
 * A statement that writes, made to fail on MariaDB where it would wait. MySQL has no such setting. It is not set
 * for the session, because SKIP LOCKED then fails, and rolls the transaction back.
 */
export function withoutWaiting(statement: string): string {
  return `/*M! SET STATEMENT innodb_lock_wait_timeout = 0 FOR */ ${statement}`;
}
