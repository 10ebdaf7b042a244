import type { Sql } from '../database/database';
import type { Destinations, Heading, HistoryEntry, Written } from '../database/firing-values';
import type { Source } from '../database/rule/source';

/** Writes history, and queues each entry's event. The source `scan` is the search for late payments. */
export function writeHistory(
  tx: Sql,
  to: Destinations,
  heading: Heading & { source: Source | 'scan' },
  entries: HistoryEntry[],
): Promise<Written> {
  return tx.backend.firing.writeHistory(tx, to, heading, entries);
}
