import type { DueSettings } from '../../config/settings';
import { dueKind, type Bounds, type DueColumn } from '../rule/deadline';
import { epochMs, literal } from '../sql-text';

export function bounds(column: DueColumn, unit: DueSettings['unit'], zone: string | null): Bounds {
  const kind = dueKind(column.type);
  if (kind === 'epoch') return overEpoch(column, unit === 'ms' ? 1 : 1000);
  return overTimestamp(column.sql, kind === 'local' ? zone : null);
}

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
