import { POLLER_BATCH } from '../config/tuning';
import type { Database } from '../database/database';
import { readData } from '../events/calls/call-handler';
import type { Rule } from '../database/rule/rule';
import type { FiredRow } from './result';

/** What history says of each firing. */
export async function readFired(db: Database, firings: { rule: Rule; id: string }[]): Promise<FiredRow[]> {
  const fired: FiredRow[] = [];
  for (let first = 0; first < firings.length; first += POLLER_BATCH) {
    const batch = firings.slice(first, first + POLLER_BATCH);
    const entries = await db.transaction(({ models }) =>
      models.history.findMany({
        where: { rowId: { in: batch.map(({ id }) => id) } },
        orderBy: { id: 'desc' },
      }),
    );
    for (const { rule, id } of batch) {
      const entry = entries.find((each) => each.rowId === id && each.rule === rule.name);
      if (!entry) continue;
      const { dueAt, firedAt, event, data } = entry;
      fired.push({ rule: rule.name, id, dueAt: dueAt ?? firedAt, event, data: readData(data) });
    }
  }
  return fired;
}
