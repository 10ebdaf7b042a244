import type { Dialect } from '../dialect';
import type { Search } from '../firing-values';
import { isPostponement } from './postponement';
import type { Rule } from './rule';

/** How far back the poller looks for a rule without `set`, whose fired rows never leave the index. */
export const LOOK_BACK_MS = 24 * 3600 * 1000;

export function allPaused({ own }: Pick<Rule, 'own'>): string {
  return `EXISTS (SELECT 1 FROM ${own.pause})`;
}

/** This rule is paused, or all of them are. */
export function paused({ name, own, dialect }: Rule): string {
  const rulePaused = `EXISTS (SELECT 1 FROM ${own.rulePauses} ot_pause WHERE ot_pause.rule = ${dialect.literal(name)})`;
  return `(${allPaused({ own })} OR ${rulePaused})`;
}

/** `$1`, a list of ids, names the row. */
export function named({ id }: Rule): string {
  return id.among('$1');
}

/** The rule applies to the row, whatever the time. */
export function eligible({ when, deadline, dialect, definition: { since } }: Rule): string {
  return since ? `${when} AND ${deadline.notBefore(dialect.fromEpochMs(String(since.getTime())))}` : when;
}

/** True wherever `eligible` is, and safe to ask of any row. */
export function mayBeEligible({ plainWhen }: Rule): string {
  return plainWhen;
}

/** Eligible and past its deadline by the margin. It reads only the shop's own tables. */
export function overdue(rule: Rule, marginMs = 0): string {
  return `${eligible(rule)} AND ${rule.deadline.reachedBy(ago(rule.dialect, marginMs))}`;
}

/** The part of the table that the poller searches. */
export function withinLookBack({ action, deadline, dialect, definition }: Rule, backToSince = false): string {
  if (backToSince && definition.since) return 'true';
  return action.type === 'notify' ? deadline.notBefore(ago(dialect, LOOK_BACK_MS)) : 'true';
}

/** What the poller takes: overdue, not fired yet, and not set aside. A row that was set aside is the retrier's. */
export function awaitingFiring(rule: Rule, marginMs: number, backToSince = false): string {
  return `${overdue(rule, marginMs)} AND ${withinLookBack(rule, backToSince)} AND ${unmarked(rule)} AND ${holdOf(rule, '1')} IS NULL`;
}

/** The rows that a search of the due index is for. */
export function searched(rule: Rule, { where, marginMs, backToSince }: Search): string {
  return where ?? `${awaitingFiring(rule, marginMs, backToSince)} AND NOT ${paused(rule)}`;
}

/** The verdict on a locked row. A retry has claimed the row's hold, so that does not count against it. */
export function mayFire(rule: Rule, retry = false): string {
  return `${overdue(rule)} AND ${unmarked(rule)} AND ${permitted(rule, retry)}`;
}

function permitted(rule: Rule, retry: boolean): string {
  if (rule.definition.confirm) return `${holdOf(rule, CONFIRMED_UNTIL)} > ${rule.dialect.now}`;
  return retry ? `coalesce(${currentHold(rule, 'ot_hold.state')} <> 'skipped', true)` : unheld(rule);
}

/** When the `proceed` of the hold `ot_hold` goes stale. It outlives a failed attempt to fire. */
export const CONFIRMED_UNTIL = `CASE WHEN ot_hold.state = 'confirmed' THEN ot_hold.until ELSE ot_hold.confirmed_until END`;

/** A rule without `set` has not fired for this row and deadline. */
export function unmarked({ name, action, id, deadline, own, dialect }: Rule): string {
  if (action.type !== 'notify') return 'true';
  const marker = dialect.lookUp('1', {
    from: `${own.markers} ot_marker WHERE ot_marker.rule = ${dialect.literal(name)} AND ot_marker.row_id = ${id.textSql}`,
    column: 'ot_marker.due_value',
    value: deadline.value,
  });
  const prunedUpTo = `SELECT ot_state.pruned_up_to FROM ${own.ruleStates} ot_state WHERE ot_state.rule = ${dialect.literal(name)}`;
  return `(${marker} IS NULL AND coalesce(${deadline.value} > (${prunedUpTo}), true))`;
}

export function unheld(rule: Rule): string {
  return `${currentHold(rule, '1')} IS NULL`;
}

/** As `holdOf`, but NULL once the hold has ended. */
export function currentHold(rule: Rule, expression: string): string {
  return holdOf(rule, expression, `(ot_hold.until IS NULL OR ot_hold.until > ${rule.dialect.now})`);
}

/**
 * An expression over the row's hold, `ot_hold`, or NULL. It is a scalar subquery and not a join because the
 * table is empty until a fault fills it, and a join planned for an empty table is quadratic on a full one.
 */
export function holdOf(
  { name, id, deadline, own, dialect }: Rule,
  expression: string,
  condition = 'true',
): string {
  return dialect.lookUp(expression, {
    from: `${own.holds} ot_hold WHERE ot_hold.rule = ${dialect.literal(name)} AND ot_hold.row_id = ${id.textSql}`,
    column: 'ot_hold.due_value',
    value: deadline.value,
    anyValueIf: isPostponement(dialect, 'ot_hold'),
    condition,
  });
}

/**
 * Hides a condition from the planner. Statistics from before a burst say that few rows are due, so it would
 * walk the whole backlog in the due index for each batch instead of finding the batch by id.
 */
export function unindexed(condition: string): string {
  return `coalesce(${condition}, false)`;
}

function ago(dialect: Dialect, ms: number): string {
  return `(${dialect.now} - ${dialect.intervalMs(ms)})`;
}
