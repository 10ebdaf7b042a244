import { outline } from '../../config/sql-text';
import type { Dialect } from '../dialect';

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
  declaredType?: string;
}

/** How far the deadline lies after the column's value, in milliseconds. */
export type Offset = number | { sql: string };

export interface DeadlineParts {
  column: DueColumn;
  offset: Offset;
  bounds: Bounds;
  dialect: Dialect;
  /** Makes the user's SQL safe to embed in a subquery over another table. */
  scoped: (expression: string) => string;
}

export function deadline({ column, offset, bounds, dialect, scoped }: DeadlineParts): Deadline {
  const offsetMs = typeof offset === 'number' ? offset : offset.sql;
  // The offset moves the instant, so a setting for the whole shop is read once and bounds the index scan.
  const shifted = (instant: string): string => `(${instant} - ${dialect.intervalMs(offsetMs)})`;
  return {
    column,
    readsOtherRows: typeof offset !== 'number' || /\bselect\b/i.test(outline(column.sql)),
    dueMs: scoped(`(${bounds.dueMs} + ${offsetMs})`),
    value: scoped(bounds.value),
    reachedBy: (instant) => bounds.reachedBy(shifted(instant)),
    notBefore: (instant) => bounds.notBefore(shifted(instant)),
  };
}

/** Over the column alone, before any offset. */
export type Bounds = Omit<Deadline, 'column' | 'readsOtherRows'>;
