import type { DueSettings } from '../../config/settings';
import { dueKind, type Bounds, type DueColumn } from '../rule/deadline';
import { epochSeconds, fromEpochSeconds } from './sql-text';
import { findZone, instantSql, localSql, type Zone } from './zones';

/** An instant is a DATETIME in UTC. A zero date is no deadline, and fails a statement that writes: use these in SELECT only. */
export function bounds({ sql, type }: DueColumn, unit: DueSettings['unit'], zone: string | null): Bounds {
  const kind = dueKind(type);
  if (kind === 'epoch') return overEpoch(sql, unit === 'ms' ? 1 : 1000);
  return kind === 'instant' ? overTimestamp(sql) : overDatetime(sql, findZone(zone ?? 'UTC') as Zone);
}

/** A DATETIME or a DATE. The bound in local time serves the index; the one on the instant settles a repeated hour. */
export function overDatetime(column: string, zone: Zone): Bounds {
  const seconds = instantSql(zone, column);
  const local = (at: string): string => fromEpochSeconds(localSql(zone, epochSeconds(at)));
  return {
    dueMs: `(${seconds} * 1e3)`,
    value: epochSeconds(column),
    reachedBy: (at) => `(${column} <= ${local(at)} AND ${seconds} <= ${epochSeconds(at)})`,
    notBefore: (at) => `(${column} >= ${local(at)} - INTERVAL 3 HOUR AND ${seconds} >= ${epochSeconds(at)})`,
  };
}

const MARGIN_S = 3 * 3600;
const LAST_TIMESTAMP_S = 2 ** 31 - 1;

/** A TIMESTAMP is an instant, but is compared as the session's local time, which may repeat an hour. */
export function overTimestamp(column: string): Bounds {
  const seconds = `NULLIF(UNIX_TIMESTAMP(${column}), 0)`;
  const local = (at: string, shift: number): string =>
    `FROM_UNIXTIME(LEAST(GREATEST(${epochSeconds(at)} + ${shift}, 0), ${LAST_TIMESTAMP_S}))`;
  const clocksAreSteady = (at: string): string =>
    `TIMESTAMPDIFF(SECOND, ${local(at, -MARGIN_S)}, ${local(at, MARGIN_S)}) = ${2 * MARGIN_S}`;
  const latest = (at: string): string =>
    `IF(${clocksAreSteady(at)}, ${local(at, 1)}, ${local(at, MARGIN_S)})`;
  return {
    dueMs: `(${seconds} * 1e3)`,
    value: seconds,
    reachedBy: (at) => `(${column} <= ${latest(at)} AND ${seconds} <= ${epochSeconds(at)})`,
    notBefore: (at) => `(${column} >= ${local(at, -MARGIN_S)} AND ${seconds} >= ${epochSeconds(at)})`,
  };
}

export function overEpoch(column: string, unitMs: number): Bounds {
  const bound = (at: string): string => `(${epochSeconds(at)} * ${1000 / unitMs})`;
  return {
    dueMs: `(${column} * ${unitMs}e0)`,
    value: `CAST(${column} * ${(unitMs / 1000).toFixed(3)} AS DECIMAL(30, 6))`,
    reachedBy: (at) => `${column} <= ${bound(at)}`,
    notBefore: (at) => `${column} >= ${bound(at)}`,
  };
}
