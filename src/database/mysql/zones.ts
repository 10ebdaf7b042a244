import { epochSeconds } from './sql-text';

/**
 * A time zone that needs none of the server's zone tables, which are often not loaded: its rules come from
 * Node, and go into the SQL as numbers. Times are in seconds since 1970.
 */
export interface Zone {
  name: string;
  /** The seconds east of UTC before the first change. */
  firstOffset: number;
  changes: { at: number; offset: number }[];
}

const DAY = 86_400;
/** Later times are read with the last offset. */
const END = Date.UTC(2070, 0) / 1000;
/** Shorter than any offset has lasted. */
const STEP = 6 * DAY;

const known = new Map<string, Zone>();

/** `undefined` unless it is the name of one zone, or an offset such as `+08:00`. */
export function findZone(typed: string): Zone | undefined {
  const zone = known.get(typed) ?? fixedZone(typed) ?? namedZone(typed);
  if (zone) known.set(typed, zone);
  return zone;
}

function fixedZone(typed: string): Zone | undefined {
  if (/^(UTC|GMT|Z)$/i.test(typed)) return { name: 'UTC', firstOffset: 0, changes: [] };
  const [, sign, hours, minutes = 0] =
    /^(?:UTC|GMT)? ?([+-])(\d|0\d|1[0-4])(?::?([0-5]\d))?$/i.exec(typed) ?? [];
  if (!sign) return undefined;
  const firstOffset = Number(`${sign}${Number(hours) * 3600 + Number(minutes) * 60}`);
  return { name: offsetText(firstOffset), firstOffset, changes: [] };
}

function namedZone(typed: string): Zone | undefined {
  // Node takes CST for Chicago, and most who write it mean China.
  if (/^[a-z]{3}$/i.test(typed) && !/^(PRC|ROC|ROK)$/i.test(typed)) return undefined;
  let format: Intl.DateTimeFormat;
  try {
    format = new Intl.DateTimeFormat('en', { timeZone: typed, year: 'numeric', timeZoneName: 'longOffset' });
  } catch {
    return undefined;
  }
  const offsetOf = (at: number): number => {
    const [, sign = '+', h = 0, m = 0, s = 0] =
      /([+-])(\d+):(\d+)(?::(\d+))?$/.exec(format.format(at * 1000)) ?? [];
    return Number(`${sign}${Number(h) * 3600 + Number(m) * 60 + Number(s)}`);
  };
  const zone: Zone = { name: typed, firstOffset: offsetOf(0), changes: [] };
  for (let from = 0, offset = zone.firstOffset; from < END; from += STEP) {
    if (offsetOf(from + STEP) === offset) continue;
    let [before, at] = [from, from + STEP];
    while (at - before > 1) {
      const middle = Math.floor((before + at) / 2);
      if (offsetOf(middle) === offset) before = middle;
      else at = middle;
    }
    offset = offsetOf(at);
    zone.changes.push({ at, offset });
  }
  return zone;
}

/** The zone's offset at an instant, as a session's `time_zone`. */
export function offsetAt({ firstOffset, changes }: Zone, epochMs: number): string {
  return offsetText(changes.findLast(({ at }) => at * 1000 <= epochMs)?.offset ?? firstOffset);
}

function offsetText(offset: number): string {
  return `${offset < 0 ? '-' : '+'}${new Date(Math.abs(offset) * 1000).toISOString().slice(11, 16)}`;
}

/**
 * The instant of a DATETIME that was written in the zone. An hour that a change of clocks repeats or skips is
 * read as the later instant, as Postgres reads it, so that nothing fires early.
 */
export function instantSql(zone: Zone, datetimeSql: string): string {
  const local = epochSeconds(datetimeSql);
  return `(${local} - ${lookUp(zone, local, ({ at, offset }) => at + offset)})`;
}

/** What the zone's clocks show at an instant, in seconds. */
export function localSql(zone: Zone, secondsSql: string): string {
  return `(${secondsSql} + ${lookUp(zone, secondsSql, ({ at }) => at)})`;
}

/** INTERVAL() is a binary search. */
function lookUp(
  { firstOffset, changes }: Zone,
  seconds: string,
  start: (change: Zone['changes'][0]) => number,
) {
  if (changes.length === 0) return `(${firstOffset})`;
  const offsets = [firstOffset, ...changes.map(({ offset }) => offset)].join(',');
  return `CAST(ELT(1 + INTERVAL(FLOOR(${seconds}),${changes.map(start).join(',')}),${offsets}) AS SIGNED)`;
}
