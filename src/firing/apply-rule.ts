import type { WebhookSettings } from '../config/settings';
import type { Sql } from '../database/database';
import { arrayValue } from '../database/sql-text';
import { changeRows, requireIneligible } from './change-rows';
import type { Firing } from './engine';
import type { LockedRows } from './lock-rows';
import { readLines, type Lines } from './read-lines';
import { releaseStock } from './release-stock';
import type { Rule } from '../rules/rule';
import type { Source } from './source';
import { noteUnmatched, writeHistory } from './write-history';

export interface Application {
  rule: Rule;
  source: Source;
  locked: LockedRows;
  /** SQL that says whether a locked row is changed. */
  verdict: string;
  webhooks: WebhookSettings[];
}

/** All that a rule does to locked rows, inside the caller's transaction. */
export async function applyRule(
  tx: Sql,
  { rule, source, locked, verdict, webhooks }: Application,
): Promise<Firing[]> {
  if (locked.size === 0) return [];
  const { rows, suspect } = await changeRows(tx, rule, [...locked.keys()], verdict);
  if (rows.length === 0) return [];
  const ids = rows.map((row) => row.id);

  const entries = rows.map(({ id, event, data }) => ({ id, dueAtMs: locked.get(id), event, data }));
  const written = await writeHistory(
    tx,
    webhooks,
    { rule: rule.name, source, event: rule.definition.event, releases: rule.releases },
    entries,
  );

  // As late as possible: from here to the commit, checkouts on these stock rows wait.
  const unmatched: Lines[] = [];
  for (const batch of written.toRelease) unmatched.push(await releaseStock(tx, batch));
  await noteUnmatched(tx, rule.name, written, await readLines(tx, unmatched, ids));
  for (const { sql, takesIds } of rule.followUps) await tx.run(sql, ...(takesIds ? [arrayValue(ids)] : []));

  if (rule.set && (rule.followUps.length > 0 || suspect)) {
    await requireIneligible(tx, rule, ids);
  }
  return entries.map(({ id, dueAtMs }) => ({
    id,
    latenessMs: written.firedAtMs - (dueAtMs ?? written.firedAtMs),
  }));
}
