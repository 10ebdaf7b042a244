import { POLLER_BATCH } from '../config/tuning';
import { classify } from '../database/errors';
import type { Page, Search } from '../database/firing-values';
import type { Rule } from '../database/rule/rule';
import { despiteFailedRows, unjudged } from './despite-bad-rows';
import type { Engine } from './engine';
import { readRowStates } from './row-state';
import type { Source } from '../database/rule/source';

export type { Page, Search };

/**
 * A page of the rows that await firing, by deadline and key, so that a pass meets no row twice. It locks nothing.
 * Rows on which the shop's SQL raises would fail every search, so it sets them aside as it meets them.
 */
export async function findDue(engine: Engine, rule: Rule, search: Search, source: Source): Promise<Page> {
  let candidates: Page | undefined;
  for (;;) {
    try {
      return await despiteFailedRows(rule, (asked) =>
        engine.db.backend.firing.readPage(engine.db, asked, search),
      );
    } catch (error) {
      if (classify(error) !== 'row' || (candidates && !candidates.next)) throw error;
    }
    // From the newest: that is where a bad row has just fallen due.
    const nextSearch = { ...search, limit: undefined, newestFirst: true, after: candidates?.next };
    candidates = await engine.db.backend.firing.readPage(engine.db, unjudged(rule), nextSearch);
    const ids = [...candidates.upcoming.map(({ id }) => id), ...candidates.due];
    while (ids.length > 0) await readRowStates(engine, rule, ids.splice(0, POLLER_BATCH), source);
  }
}
