import { intervalMs, literal } from '../database/sql-text';
import type { Rule } from './rule';

/** How far back the poller looks for a rule without `set`, whose fired rows never leave the index. */
export const LOOK_BACK_MS = 24 * 3600 * 1000;

export function paused({ own }: Pick<Rule, 'own'>): string {
  return `EXISTS (SELECT FROM ${own.pause})`;
}

/** `$1`, an array of ids, names the row. */
export function named({ id }: Rule): string {
  return id.among('$1');
}

/** The rule applies to the row, whatever the time. */
export function eligible({ when, deadline, definition: { since } }: Rule): string {
  return since ? `${when} AND ${deadline.notBefore(`timestamptz ${literal(since.toISOString())}`)}` : when;
}

/** True wherever `eligible` is, and safe to ask of any row. */
export function mayBeEligible({ plainWhen }: Rule): string {
  return plainWhen;
}

/** Eligible and past its deadline by the margin. It reads only the shop's own tables. */
export function overdue(rule: Rule, marginMs = 0): string {
  return `${eligible(rule)} AND ${rule.deadline.reachedBy(`(now() - ${intervalMs(marginMs)})`)}`;
}

/** The part of the table that the poller searches. */
export function withinLookBack({ action, deadline, definition }: Rule, backToSince = false): string {
  if (backToSince && definition.since) return 'true';
  return action.type === 'notify' ? deadline.notBefore(`(now() - ${intervalMs(LOOK_BACK_MS)})`) : 'true';
}

/** What the poller takes: overdue, not fired yet, and not set aside. A row that was set aside is the retrier's. */
export function awaitingFiring(rule: Rule, marginMs: number, backToSince = false): string {
  return `${overdue(rule, marginMs)} AND ${withinLookBack(rule, backToSince)} AND ${unmarked(rule)} AND ${holdOf(rule, '1')} IS NULL`;
}

/** The verdict on a locked row. A retry has claimed the row's hold, so that does not count against it. */
export function mayFire(rule: Rule, retry = false): string {
  return `${overdue(rule)} AND ${unmarked(rule)} AND ${permitted(rule, retry)}`;
}

function permitted(rule: Rule, retry: boolean): string {
  if (rule.definition.confirm) return `${holdOf(rule, CONFIRMED_UNTIL)} > now()`;
  return retry ? `${currentHold(rule, 'ot_hold.state')} IS DISTINCT FROM 'skipped'` : unheld(rule);
}

/** When the `proceed` of the hold `ot_hold` goes stale. It outlives a failed attempt to fire. */
export const CONFIRMED_UNTIL = `CASE WHEN ot_hold.state = 'confirmed' THEN ot_hold.until ELSE ot_hold.confirmed_until END`;

/** A rule without `set` has not fired for this row and deadline. */
export function unmarked({ name, action, id, deadline, own }: Rule): string {
  if (action.type !== 'notify') return 'true';
  const marker = `SELECT 1 FROM ${own.markers} ot_marker
    WHERE ot_marker.rule = ${literal(name)} AND ot_marker.row_id = ${id.textSql} AND ot_marker.due_value = ${deadline.value}`;
  const prunedUpTo = `SELECT ot_state.pruned_up_to FROM ${own.ruleStates} ot_state WHERE ot_state.rule = ${literal(name)}`;
  return `((${marker}) IS NULL AND coalesce(${deadline.value} > (${prunedUpTo}), true))`;
}

export function unheld(rule: Rule): string {
  return `${currentHold(rule, '1')} IS NULL`;
}

/** As `holdOf`, but NULL once the hold has ended. */
export function currentHold(rule: Rule, expression: string): string {
  return holdOf(rule, expression, '(ot_hold.until IS NULL OR ot_hold.until > now())');
}

/**
 * An expression over the row's hold, `ot_hold`, or NULL. It is a scalar subquery and not a join because the
 * table is empty until a fault fills it, and a join planned for an empty table is quadratic on a full one.
 */
export function holdOf({ name, id, deadline, own }: Rule, expression: string, condition = 'true'): string {
  return `(SELECT ${expression} FROM ${own.holds} ot_hold
    WHERE ot_hold.rule = ${literal(name)} AND ot_hold.row_id = ${id.textSql} AND ot_hold.due_value = ${deadline.value}
      AND ${condition})`;
}

/**
 * Hides a condition from the planner. Statistics from before a burst say that few rows are due, so it would
 * walk the whole backlog in the due index for each batch instead of finding the batch by id.
 */
export function unindexed(condition: string): string {
  return `coalesce(${condition}, false)`;
}
