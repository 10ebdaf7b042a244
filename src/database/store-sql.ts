import { QUEUE_AFTER_ATTEMPTS } from '../config/tuning';
import { named, overdue, paused, unindexed, unmarked } from './rule/conditions';
import type { Rule } from './rule/rule';

/** A hold's `RetryKind`. */
export const RETRY_KIND = `CASE WHEN state <> 'locked' THEN 'failed' WHEN attempts < ${QUEUE_AFTER_ATTEMPTS} THEN 'locked' ELSE 'stuck' END`;

/** The FROM and WHERE for those of the rows in `$1` that are due now. */
export function fromDueRows(rule: Rule): string {
  return `FROM ${rule.id.from} WHERE ${named(rule)} AND ${unindexed(`${overdue(rule)} AND ${unmarked(rule)}`)} AND NOT ${paused(rule)}`;
}

export function idsOf(rows: { id: string }[]): string[] {
  return rows.map(({ id }) => id);
}
