import type { DueSettings } from '../config/settings';
import { outline } from '../config/sql-text';
import { epochMs, intervalMs, literal } from '../database/sql-text';

/** SQL over a rule's due column or expression. Comparisons leave the column bare, so that the shop's index serves them. */
export interface Deadline {
  /** What rows are ordered by. With an offset for each row, that is not the order of their deadlines. */
  column: DueColumn;
  /** It can move without a change to the row, as when an admin edits a setting. */
  readsOtherRows: boolean;
  /** The deadline in milliseconds since 1970; NULL where there is none. */
  dueMs: string;
  /** The column's own value in seconds, with no zone or offset applied: what markers and holds remember. */
  value: string;
  /** True where the deadline is at or before the instant. */
  reachedBy(instant: string): string;
  /** True where the deadline is at or after the instant. */
  notBefore(instant: string): string;
}

export type DueKind = 'instant' | 'local' | 'epoch';

export function dueKind(type: string): DueKind | undefined {
  if (type === 'timestamp with time zone') return 'instant';
  if (type === 'timestamp without time zone' || type === 'date') return 'local';
  return ['integer', 'bigint', 'numeric', 'double precision'].includes(type) ? 'epoch' : undefined;
}

export interface DueColumn {
  /** The column's name, or the expression. */
  name: string;
  sql: string;
  type: string;
}

/** How far the deadline lies after the column's value, in milliseconds. */
export type Offset = number | { sql: string };

export interface DeadlineParts {
  column: DueColumn;
  offset: Offset;
  unit: DueSettings['unit'];
  zone: string | null;
  /** Makes the user's SQL safe to embed in a subquery over another table. */
  scoped: (expression: string) => string;
}

export function deadline({ column, offset, unit, zone, scoped }: DeadlineParts): Deadline {
  const kind = dueKind(column.type);
  const bounds =
    kind === 'epoch'
      ? overEpoch(column, unit === 'ms' ? 1 : 1000)
      : overTimestamp(column.sql, kind === 'local' ? zone : null);
  const offsetMs = typeof offset === 'number' ? offset : offset.sql;
  // The offset moves the instant, so a setting for the whole shop is read once and bounds the index scan.
  const shifted = (instant: string): string => `(${instant} - ${intervalMs(offsetMs)})`;
  return {
    column,
    readsOtherRows: typeof offset !== 'number' || /\bselect\b/i.test(outline(column.sql)),
    dueMs: scoped(`(${bounds.dueMs} + ${offsetMs})`),
    value: scoped(bounds.value),
    reachedBy: (instant) => bounds.reachedBy(shifted(instant)),
    notBefore: (instant) => bounds.notBefore(shifted(instant)),
  };
}

type Bounds = Omit<Deadline, 'column' | 'readsOtherRows'>;

function overTimestamp(column: string, zone: string | null): Bounds {
  const value = `extract(epoch FROM ${column})`;
  const finite = `isfinite(${column})`;
  const instant = zone === null ? column : `(${column}::timestamp AT TIME ZONE ${literal(zone)})`;
  const dueMs = `CASE WHEN ${finite} THEN ${epochMs(instant)} END`;
  if (zone === null) {
    return {
      dueMs,
      value,
      reachedBy: (at) => `(${column} <= ${at} AND ${finite})`,
      notBefore: (at) => `${column} >= ${at}`,
    };
  }
  // The bound in local time serves the index; the one on the instant settles the hour that a change of clocks
  // repeats, which Postgres reads as the later instant.
  const local = (at: string): string => `(${at} AT TIME ZONE ${literal(zone)})`;
  return {
    dueMs,
    value,
    reachedBy: (at) => `(${column} <= ${local(at)} AND ${instant} <= ${at} AND ${finite})`,
    notBefore: (at) => `(${column} >= ${local(at)} - interval '3 hours' AND ${instant} >= ${at})`,
  };
}

function overEpoch({ sql, type }: DueColumn, unitMs: number): Bounds {
  const whole = type === 'integer' || type === 'bigint';
  const bound = (at: string, round: string): string => {
    const exact = `(extract(epoch FROM ${at}) * ${1000 / unitMs})`;
    return whole ? `${round}${exact}::bigint` : `${exact}::${type}`;
  };
  return {
    dueMs: `(${sql}::float8 * ${unitMs})`,
    value: `round(${sql}::numeric * ${unitMs / 1000}, 6)`,
    reachedBy: (at) => `${sql} <= ${bound(at, 'floor')}`,
    notBefore: (at) => `${sql} >= ${bound(at, 'ceil')}`,
  };
}
