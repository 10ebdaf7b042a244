import type { Sql } from '../database/database';
import type { LockBudget } from '../database/firing-steps';
import type { Destinations, Heading, Lines, LockedRows, Written } from '../database/firing-values';
import { tableLabel, type FollowUp, type Rule } from '../database/rule/rule';
import { DATA_TOO_LARGE } from '../rules/row-data';
import { changeRows, RowsError, requireIneligible } from './change-rows';
import type { Applied, FollowUpRun } from './engine';
import { findStock } from './find-stock';
import { ReleaseWarnings } from './release-warnings';
import { requireUnique } from './require-unique';
import type { Source } from '../database/rule/source';

export interface Application {
  rule: Rule;
  source: Source;
  locked: LockedRows;
  /** SQL that says whether a locked row is changed. */
  verdict: string;
  destinations: Destinations;
  budget: LockBudget;
  /** Told which rows have changed, for their history. */
  trace?: (ids: string[]) => Heading['traces'];
}

/** All that a rule does to locked rows, inside the caller's transaction. */
export async function applyRule(tx: Sql, application: Application): Promise<Applied> {
  const { rule, source, locked, verdict, destinations, budget } = application;
  const nothing = { firings: [], followUps: [], warnings: [] };
  if (locked.size === 0) return nothing;
  const change = () => changeRows(tx, rule, [...locked.keys()], verdict);
  const { rows, suspect } = await (rule.triggered ? budget.run(change) : change());
  if (rows.length === 0) return nothing;
  const ids = rows.map((row) => row.id);

  const entries = rows.map(({ id, event, data }) => ({ id, dueAtMs: locked.get(id), event, data }));
  const traces = application.trace?.(ids);
  const heading = { rule: rule.name, source, event: rule.definition.event, releases: rule.releases, traces };
  const written = await tx.backend.firing.writeHistory(tx, destinations, heading, entries);
  await requireUnique(tx, rule, ids);
  const warnings = new ReleaseWarnings(tx, rule.name, ids, written);
  const matched = await findStockOf(tx, rule, ids, written, warnings);

  const followUps: FollowUpRun[] = [];
  for (const followUp of rule.followUps.slice(0, rule.followUpsBeforeRelease))
    followUps.push(await budget.run(() => runFollowUp(tx, followUp, rule, ids)));

  // As late as possible: from here to the commit, checkouts on these stock rows wait.
  if (matched.length > 0) await budget.lockStock(matched);
  await giveBack(tx, matched, warnings);
  for (const followUp of rule.followUps.slice(rule.followUpsBeforeRelease))
    followUps.push(await runFollowUp(tx, followUp, rule, ids));

  if (rule.action.type === 'set' && (suspect || rule.triggered || followUps.length > 0))
    await requireIneligible(tx, rule, ids);
  const { firedAtMs } = written;
  const firings = entries.map(({ id, dueAtMs }) => ({ id, latenessMs: firedAtMs - (dueAtMs ?? firedAtMs) }));
  return { firings, followUps, warnings: warnings.all };
}

/** Resolves to the totals that have a stock row. What can be warned of by now is stored before any is locked. */
async function findStockOf(
  tx: Sql,
  rule: Rule,
  ids: string[],
  written: Written,
  warnings: ReleaseWarnings,
): Promise<Lines[]> {
  const tooLarge = rule.data ? await tx.backend.firing.storeData(tx, rule, written, ids) : [];
  if (tooLarge.length > 0) throw new RowsError(tooLarge, DATA_TOO_LARGE);
  const stock = [];
  for (const batch of written.toRelease) stock.push(await findStock(tx, batch));
  const matched = stock.map((found) => found.matched);
  const unmatched = await tx.backend.firing.readLines(
    tx,
    stock.map((found) => found.unmatched),
    ids,
  );
  await tx.backend.firing.noteUnmatched(tx, rule.name, written, unmatched);
  warnings.addUnmatched(unmatched);
  await warnings.addFractions(matched);
  await warnings.store();
  return matched;
}

async function giveBack(tx: Sql, matched: Lines[], warnings: ReleaseWarnings): Promise<void> {
  const shortages = [];
  for (const batch of matched) {
    const { stock, subtract = '', belowZero } = batch.release;
    const short = await tx.backend.firing.releaseStock(tx, batch);
    if (belowZero === 'fail' && short.length > 0) {
      const reason = `its release would take ${tableLabel(stock)}.${subtract} below zero. Correct the count.`;
      throw new RowsError(await warnings.addShortages(short), reason);
    }
    shortages.push(...short);
  }
  await warnings.addShortages(shortages);
  await warnings.store();
}

async function runFollowUp(tx: Sql, followUp: FollowUp, rule: Rule, ids: string[]): Promise<FollowUpRun> {
  const startMs = performance.now();
  const rowsTouched = await tx.backend.firing.runFollowUp(tx, followUp, rule, ids);
  return { tookMs: performance.now() - startMs, rowsTouched };
}
