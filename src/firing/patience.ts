import type { Rule } from '../rules/rule';

/** As long as a checkout would wait. */
export const PATIENT_LOCK_TIMEOUT_MS = 5000;
const LOSING_FOR_MS = 15_000;
/** Held rows are tried again well within this, so a longer gap means that the contention had ended. */
const GAP_MS = 10_000;

const streaks = new WeakMap<Rule, { sinceMs: number; lastMs: number }>();

/**
 * Notes that a firing gave way on a lock, and says whether the rule should now wait its turn instead. Among
 * checkouts that each hold a stock row for longer than our short wait, giving way would never end.
 */
export function hasGivenWayTooLong(rule: Rule): boolean {
  const nowMs = performance.now();
  const streak = streaks.get(rule);
  const sinceMs = streak && nowMs - streak.lastMs < GAP_MS ? streak.sinceMs : nowMs;
  streaks.set(rule, { sinceMs, lastMs: nowMs });
  return nowMs - sinceMs >= LOSING_FOR_MS;
}

/** Waiting did not help: the lock is stuck, and waiting again at once would only hold up other rows. */
export function giveWayAgain(rule: Rule): void {
  streaks.delete(rule);
}
