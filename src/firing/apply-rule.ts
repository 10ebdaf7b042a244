import type { Sql } from '../database/database';
import { arrayValue } from '../database/sql-text';
import type { FollowUp, Rule } from '../rules/rule';
import { changeRows, requireIneligible } from './change-rows';
import type { Applied, Destinations, FollowUpRun } from './engine';
import type { LockBudget } from './lock-budget';
import type { LockedRows } from './lock-rows';
import { lockStock } from './lock-stock';
import { readLines } from './read-lines';
import { findStock, releaseStock } from './release-stock';
import type { Source } from './source';
import { noteUnmatched, writeHistory } from './write-history';

export interface Application {
  rule: Rule;
  source: Source;
  locked: LockedRows;
  /** SQL that says whether a locked row is changed. */
  verdict: string;
  destinations: Destinations;
  budget: LockBudget;
}

/** All that a rule does to locked rows, inside the caller's transaction. */
export async function applyRule(tx: Sql, application: Application): Promise<Applied> {
  const { rule, source, locked, verdict, destinations, budget } = application;
  const nothing = { firings: [], followUps: [] };
  if (locked.size === 0) return nothing;
  const change = () => changeRows(tx, rule, [...locked.keys()], verdict);
  const { rows, suspect } = await (rule.triggered ? budget.run(change) : change());
  if (rows.length === 0) return nothing;
  const ids = rows.map((row) => row.id);

  const entries = rows.map(({ id, event, data }) => ({ id, dueAtMs: locked.get(id), event, data }));
  const heading = { rule: rule.name, source, event: rule.definition.event, releases: rule.releases };
  const written = await writeHistory(tx, destinations, heading, entries);
  const stock = [];
  for (const batch of written.toRelease) stock.push(await findStock(tx, batch));
  const unmatched = stock.map((found) => found.unmatched);
  await noteUnmatched(tx, rule.name, written, await readLines(tx, unmatched, ids));

  const followUps: FollowUpRun[] = [];
  for (const followUp of rule.followUps.slice(0, rule.followUpsBeforeRelease))
    followUps.push(await budget.run(() => runFollowUp(tx, followUp, ids)));

  // As late as possible: from here to the commit, checkouts on these stock rows wait.
  const matched = stock.map((found) => found.matched);
  if (matched.length > 0) await lockStock(tx, matched, budget);
  for (const batch of matched) await releaseStock(tx, batch);
  for (const followUp of rule.followUps.slice(rule.followUpsBeforeRelease))
    followUps.push(await runFollowUp(tx, followUp, ids));

  if (rule.action.type === 'set' && (suspect || rule.triggered || followUps.length > 0))
    await requireIneligible(tx, rule, ids);
  const { firedAtMs } = written;
  const firings = entries.map(({ id, dueAtMs }) => ({ id, latenessMs: firedAtMs - (dueAtMs ?? firedAtMs) }));
  return { firings, followUps };
}

async function runFollowUp(tx: Sql, { sql, takesIds }: FollowUp, ids: string[]): Promise<FollowUpRun> {
  const startMs = performance.now();
  const rowsTouched = await tx.run(sql, ...(takesIds ? [arrayValue(ids)] : []));
  return { tookMs: performance.now() - startMs, rowsTouched };
}
