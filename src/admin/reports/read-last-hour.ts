import type { Database } from '../../database/database';
import { FIRING_SOURCES } from '../../database/rule/source';
import { sampleHistory, type Firing, type MinuteSample } from './sample-history';
import type { LastHour, Minute } from './status-schema';
import { timestampOf } from './timestamp';

/** This minute and the 59 before it, at a cost that does not grow with the shop. */
export async function readLastHour(db: Database): Promise<LastHour> {
  const minutes = await db.transaction((tx) => sampleHistory(tx, 60), { readOnly: true });
  return {
    estimated: minutes.some(({ weight }) => weight > 1),
    totals: totalsOf(minutes),
    minutes: minutes.map(figuresOf),
  };
}

function totalsOf(minutes: MinuteSample[]): LastHour['totals'] {
  const totals = new Map<string, LastHour['totals'][number]>();
  for (const { weight, firings } of minutes) {
    for (const { rule, source, event } of firings) {
      const key = `${rule}\0${source}\0${event ?? '\uffff'}`;
      const total = totals.get(key) ?? { rule, source, event, count: 0 };
      total.count += weight;
      totals.set(key, total);
    }
  }
  return [...totals]
    .sort(([one], [other]) => (one < other ? -1 : 1))
    .map(([, total]) => ({ ...total, count: Math.round(total.count) }));
}

function figuresOf({ atMs, weight, firings }: MinuteSample): Minute {
  const count = (wanted: Firing['source']) =>
    Math.round(weight * firings.filter(({ source }) => source === wanted).length);
  // A row that fired on request did not wait for its deadline.
  const timed = firings.filter(({ source }) => source !== 'request');
  const lateness = Float64Array.from(timed.flatMap(({ lateMs }) => lateMs ?? [])).sort();
  const percentile = (fraction: number): number | null => {
    const ms = lateness[Math.ceil(fraction * lateness.length) - 1];
    return ms === undefined ? null : Math.round(ms);
  };
  return {
    at: timestampOf(atMs),
    firings: Object.fromEntries(FIRING_SOURCES.map((source) => [source, count(source)])) as Minute['firings'],
    medianLatenessMs: percentile(0.5),
    p99LatenessMs: percentile(0.99),
  };
}
