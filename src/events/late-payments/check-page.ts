import { quote } from '../../config/error';
import type { LatePaymentSettings } from '../../config/settings';
import { describeError, classify, isUnavailable } from '../../database/errors';
import type { Engine } from '../../firing/engine';
import { writeHistory } from '../../firing/write-history';
import type { Rule } from '../../database/rule/rule';
import { stringifyWith } from '../cloud-event';
import { findPaidRows, findStart, markPaidLate, pruneMarks, readCloses, type IdRange } from './closes';
import { claimScan, saveScan, saveScanError, type ScanKey } from './scans';

const MINUTE_MS = 60_000;

const SPANS = {
  // Over an hour, or a close that is paid in its 60th minute would slip out between two rounds.
  recent: { ageMs: 65 * MINUTE_MS, everyMs: 20_000 },
  all: { ageMs: Infinity, everyMs: 30 * MINUTE_MS },
};
const PAGE = 5000;
/** What the scan loses when a replica dies in the middle of a page. */
const CLAIM_MS = 15_000;
/** Enough to find about eight rows on which the condition raises, in one page. */
const MAX_SPLITS = 100;
const HISTORY_SUFFIX = '.late-payment';

export interface Watch {
  engine: Engine;
  rule: Rule;
  settings: LatePaymentSettings;
}

export interface Checked {
  /** The rows for which the event was raised. */
  noticed: string[];
  /** The round has more pages. */
  more: boolean;
}

/** History names a late payment apart from its rule, so that nothing counts it as a firing. This gives the rule. */
export function ruleBehind(historyRule: string): string {
  return historyRule.endsWith(HISTORY_SUFFIX) ? historyRule.slice(0, -HISTORY_SUFFIX.length) : historyRule;
}

/** Checks the scan's next page of closes, if the scan is due. */
export async function checkPage(watch: Watch, span: ScanKey['span']): Promise<Checked> {
  const { engine, rule, settings } = watch;
  const { db } = engine;
  const key = { rule: rule.name, span };
  const scan = await claimScan(db, key, CLAIM_MS);
  if (!scan) return { noticed: [], more: false };
  try {
    const ageMs = Math.min(SPANS[span].ageMs, settings.withinMs);
    const afterId = scan.afterId ?? (await findStart(db, ageMs));
    const { rowIds, lastId, full } = await readCloses(db, rule.name, { afterId, ageMs, limit: PAGE });
    const { paid, error } = await sortOut(watch, rowIds);
    if (span === 'all' && !full) await pruneMarks(db, rule.name);
    const noticed = paid.length > 0 ? await raiseEvents(watch, paid, { afterId, lastId }) : [];
    // A short `within` must not pass between two rounds.
    const everyMs = Math.min(SPANS[span].everyMs, Math.ceil(settings.withinMs / 10));
    await saveScan(db, key, { afterId: full ? lastId : null, everyMs, error });
    return { noticed, more: full };
  } catch (error) {
    if (!isUnavailable(error)) await saveScanError(db, key, describeError(error));
    throw error;
  }
}

/** The rows that are paid. One on which the condition raises is found by halving, and hides no other. */
export async function sortOut(
  { engine, rule, settings }: Omit<Watch, 'engine'> & { engine: Pick<Engine, 'db'> },
  rowIds: string[],
): Promise<{ paid: string[]; error?: string }> {
  const paid: string[] = [];
  let error: string | undefined;
  let splits = 0;
  const parts = [rowIds.filter((id) => rule.id.normalize(id) !== undefined)];
  for (let ids = parts.pop(); ids?.length; ids = parts.pop()) {
    try {
      paid.push(...(await findPaidRows(engine.db, rule, settings.when, ids)));
    } catch (cause) {
      if (classify(cause) !== 'row') throw cause;
      const half = Math.ceil(ids.length / 2);
      if (ids.length > 1 && splits++ < MAX_SPLITS) parts.push(ids.slice(half), ids.slice(0, half));
      else error ??= `row ${quote(ids[0] ?? '')}: ${describeError(cause)}`;
    }
  }
  return { paid, error };
}

/** The mark and the event commit together, which makes it once. */
function raiseEvents({ engine, rule, settings }: Watch, paid: string[], range: IdRange): Promise<string[]> {
  return engine.db.transaction(async (tx) => {
    const closes = await markPaidLate(tx, rule.name, paid, range);
    if (closes.length === 0) return [];
    const entries = closes.map(({ rowId: id, dueAtMs, closedAtMs, data }) => {
      const dueAt = dueAtMs === null ? null : new Date(dueAtMs);
      return {
        id,
        data: stringifyWith({ rule: rule.name, dueAt, closedAt: new Date(closedAtMs) }, 'data', data),
      };
    });
    const heading = { rule: rule.name + HISTORY_SUFFIX, source: 'scan', event: settings.event } as const;
    await writeHistory(tx, engine, heading, entries);
    return entries.map(({ id }) => id);
  });
}
