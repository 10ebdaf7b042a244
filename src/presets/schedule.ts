import { fromEpochMs, intervalMs } from '../database/sql-text';
import type { GivenDeadline } from '../database/store';

/** Publishes a row's first wake-up, after its commit. It never fails and never waits. */
export type Schedule = (wakeUp: { id: string; rule?: string }, delayMs: number) => void;

export type { GivenDeadline };

/** SQL for the instant, given the placeholder to which `value` is bound. */
export function deadlineSql(given: GivenDeadline, placeholder: string): { sql: string; value: number } {
  return 'at' in given
    ? { sql: fromEpochMs(`${placeholder}::float8`), value: given.at.getTime() }
    : { sql: `now() + ${intervalMs(`${placeholder}::float8`)}`, value: given.delayMs };
}

/** A delay is taken as given, so that a timeout with a wait queue of its own takes one hop. */
export function remainingMs(given: GivenDeadline, nowMs: number): number {
  return 'at' in given ? given.at.getTime() - nowMs : given.delayMs;
}

/**
 * Whether a moved deadline needs a new wake-up. A later one does not: the wake-up on its way arrives early and
 * waits again. But once the old deadline has passed, that wake-up may have ended, as it does on a `skip`.
 */
export function needsWakeUp(oldDueMs: number, newDueMs: number, nowMs: number): boolean {
  return newDueMs < oldDueMs || oldDueMs <= nowMs;
}
