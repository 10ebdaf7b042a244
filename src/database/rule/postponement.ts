import type { Dialect } from '../dialect';
import type { Rule } from './rule';

// A postponement is a hold in the state `skipped`, which release 0.1.0 respects too, and which the retrier takes when
// it ends. Unlike other holds, it stands when the row's deadline moves.

/** The end of a postponement that has none. */
export const FOREVER_MS = Date.UTC(9999, 0, 1);

/** The hold with this alias is a postponement that has not ended. Never NULL. */
export function isPostponement({ now }: Dialect, hold: string): string {
  return `coalesce(${hold}.state = 'skipped' AND ${hold}.postponed_until > ${now}, false)`;
}

/** When the row's postponement ends or ended, in milliseconds since 1970. NULL where it has none. */
export function postponedUntilMs({ name, id, own, dialect }: Rule): string {
  return `(SELECT ${dialect.epochMs('ot_hold.postponed_until')} FROM ${own.holds} ot_hold
           WHERE ot_hold.rule = ${dialect.literal(name)} AND ot_hold.row_id = ${id.textSql})`;
}

/** The later of the row's deadline and the end of its postponement. It costs a look-up for each row. */
export function postponedDueMs(rule: Rule): string {
  const { dueMs } = rule.deadline;
  return `(CASE WHEN ${postponedUntilMs(rule)} > ${dueMs} THEN ${postponedUntilMs(rule)} ELSE ${dueMs} END)`;
}

/** The rule, giving that later time as each row's deadline. What counts as due stays the same. */
export function withPostponedDeadline(rule: Rule): Rule {
  return { ...rule, deadline: { ...rule.deadline, dueMs: postponedDueMs(rule) } };
}
