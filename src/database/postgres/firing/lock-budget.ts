import type { Sql } from '../../database';
import { STATEMENT_TIMEOUT_MS } from '../pool';
import { isContention, isTimeout } from '../../errors';

/** Zero would mean "for ever". */
export const NO_WAIT_MS = 1;

const NEVER_WAIT = `SET LOCAL lock_timeout = ${NO_WAIT_MS}`;

/**
 * The time that one transaction may still wait for locks. `lock_timeout` counts for each lock, so several short
 * waits would add up; here a statement that may wait is cut off as a whole.
 */
export class Budget {
  constructor(
    private readonly tx: Sql,
    private leftMs: number,
  ) {}

  /** From here on no statement waits, but through `waitFor`; and `letGo` frees whatever is locked from here on. */
  async stopWaiting(): Promise<void> {
    await this.tx.run(`${NEVER_WAIT}; SAVEPOINT ot_unlocked`);
  }

  async letGo(): Promise<void> {
    await this.tx.run('ROLLBACK TO ot_unlocked');
  }

  /** Lets go, then runs a statement that may wait. Resolves to nothing, and holds nothing, if the budget ran out. */
  async waitFor<T>(statement: () => Promise<T>): Promise<{ result: T } | undefined> {
    const limitMs = Math.max(Math.floor(this.leftMs), NO_WAIT_MS);
    const startMs = performance.now();
    try {
      await this.tx.run(
        `ROLLBACK TO ot_unlocked; SET LOCAL lock_timeout = 0; SET LOCAL statement_timeout = ${limitMs}`,
      );
      const result = await statement();
      await this.tx.run(`SET LOCAL statement_timeout = ${STATEMENT_TIMEOUT_MS}; ${NEVER_WAIT}`);
      return { result };
    } catch (error) {
      if (!isTimeout(error) && !isContention(error)) throw error;
      await this.letGo();
      return undefined;
    } finally {
      this.leftMs -= performance.now() - startMs;
    }
  }

  /** Runs a statement that may need any number of locks: without waiting and, if it meets one, within the budget. */
  async run<T>(statement: () => Promise<T>): Promise<T> {
    await this.stopWaiting();
    try {
      return await statement();
    } catch (error) {
      const waited = isContention(error) && !this.spent && (await this.waitFor(statement));
      if (!waited) throw error;
      return waited.result;
    }
  }

  get spent(): boolean {
    return this.leftMs < NO_WAIT_MS;
  }
}
