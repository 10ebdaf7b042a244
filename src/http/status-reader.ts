import { inTime, shared, TooSlowError, whileAnswering } from '../admin/reports/pacing';
import type { Status } from '../admin/reports/status-schema';
import { verdictOf } from '../admin/reports/verdict';
import type { Sql } from '../database/database';

/** With the half second between pings, a frozen database is reported within two seconds. */
const SILENCE_MS = 1500;

/**
 * Rejects soon where the database is silent. Where it answers, but the reading takes longer than `maxWaitMs`, it gives
 * the previous reading, never as good news, or nothing if there has been none.
 */
export function statusReader<Report extends Status>(
  db: Sql,
  read: () => Promise<Report>,
): (maxWaitMs?: number) => Promise<Report | undefined> {
  let previous: Report | undefined;
  const reading = shared(async () => (previous = await read()));
  return async (maxWaitMs) => {
    // Each caller pings for itself: a ping that is stuck on a dead connection must not outlast the outage.
    const current = whileAnswering(reading(), () => db.rows('SELECT 1 AS answer'), SILENCE_MS);
    if (maxWaitMs === undefined) return current;
    return inTime(current, maxWaitMs).catch((error: unknown) => {
      if (!(error instanceof TooSlowError)) throw error;
      if (!previous || previous.verdict.level === 'bad') return previous;
      return { ...previous, onTime: false, verdict: verdictOf('slow') };
    });
  };
}
