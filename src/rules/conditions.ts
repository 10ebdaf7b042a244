import { intervalMs, literal } from '../database/sql-text';
import type { Rule } from './rule';

/** How far back the sweep looks for a rule without `set`, whose fired rows never leave the index. */
export const LOOK_BACK_MS = 24 * 3600 * 1000;

export const PAUSED = 'EXISTS (SELECT FROM order_timeout.pause)';

/** `$1`, an array of ids, names the row. */
export function named({ id }: Rule): string {
  return id.among('$1');
}

/** The rule applies to the row, whatever the time. */
export function eligible({ when, deadline, definition: { since } }: Rule): string {
  return since ? `${when} AND ${deadline.notBefore(`timestamptz ${literal(since.toISOString())}`)}` : when;
}

/** Eligible and past its deadline by the margin. It reads only the shop's own tables. */
export function overdue(rule: Rule, marginMs = 0): string {
  return `${eligible(rule)} AND ${rule.deadline.reachedBy(`(now() - ${intervalMs(marginMs)})`)}`;
}

/** The part of the table that the sweep searches. */
export function withinLookBack({ set, deadline }: Rule): string {
  return set ? 'true' : deadline.notBefore(`(now() - ${intervalMs(LOOK_BACK_MS)})`);
}

/** What the sweep and a drain take: overdue, not fired yet, and not held. */
export function awaitingFiring(rule: Rule, marginMs: number): string {
  return `${overdue(rule, marginMs)} AND ${withinLookBack(rule)} AND ${unmarked(rule)} AND ${unheld(rule)}`;
}

/** The verdict on a locked row. */
export function mayFire(rule: Rule): string {
  const permitted = rule.definition.confirm
    ? `${currentHold(rule, 'ot_hold.state')} = 'confirmed'`
    : unheld(rule);
  return `${overdue(rule)} AND ${unmarked(rule)} AND ${permitted}`;
}

/** A rule without `set` has not fired for this row and deadline. */
export function unmarked({ name, set, id, deadline }: Rule): string {
  if (set) return 'true';
  const marker = `SELECT 1 FROM order_timeout.markers ot_marker
    WHERE ot_marker.rule = ${literal(name)} AND ot_marker.row_id = ${id.textSql} AND ot_marker.due_value = ${deadline.value}`;
  const prunedUpTo = `SELECT ot_state.pruned_up_to FROM order_timeout.rule_states ot_state WHERE ot_state.rule = ${literal(name)}`;
  return `((${marker}) IS NULL AND coalesce(${deadline.value} > (${prunedUpTo}), true))`;
}

export function unheld(rule: Rule): string {
  return `${currentHold(rule, '1')} IS NULL`;
}

/**
 * An expression over the row's hold, `ot_hold`, or NULL. It is a scalar subquery and not a join because the
 * table is empty until a fault fills it, and a join planned for an empty table is quadratic on a full one.
 */
export function currentHold({ name, id, deadline }: Rule, expression: string): string {
  return `(SELECT ${expression} FROM order_timeout.holds ot_hold
    WHERE ot_hold.rule = ${literal(name)} AND ot_hold.row_id = ${id.textSql} AND ot_hold.due_value = ${deadline.value}
      AND (ot_hold.until IS NULL OR ot_hold.until > now()))`;
}

/**
 * Hides a condition from the planner. Statistics from before a burst say that few rows are due, so it would
 * walk the whole backlog in the due index for each batch instead of finding the batch by id.
 */
export function unindexed(condition: string): string {
  return `coalesce(${condition}, false)`;
}
