import { setTimeout as sleep } from 'node:timers/promises';
import { ConfigError } from '../../config/error';
import type { Database, Sql } from '../../database/database';
import { classify, describeError, isTimeout } from '../../database/errors';
import { StockError, type Lines, type Readable, type Values } from '../../database/firing-values';
import { overdue, unmarked } from '../../database/rule/conditions';
import type { FollowUp, Release, Rule } from '../../database/rule/rule';
import { inRuleTransaction } from '../../database/rule/rule-transaction';
import { applyRule } from '../../firing/apply-rule';
import type { FollowUpRun } from '../../firing/engine';

/** A checkout may be waiting for a row that a statement holds, so a slower one is cut off. */
const STATEMENT_MS = 200;
const ATTEMPTS = 4;
const PAUSE_MS = 300;

export interface Change {
  before: Values;
  /** Absent where the row was deleted. */
  after?: Values;
}

export interface StockChange extends Partial<Change> {
  release: Release;
  key: (string | null)[];
  quantity: string;
}

export interface Effects {
  rows: (Change & { id: string })[];
  /** `before` is absent where the lines have no stock row. */
  stock: StockChange[];
  followUps: FollowUpRun[];
}

/** What became of some rows: what firing them did, why it failed, or why it could not be tried. */
export type Trial = { ids: string[] } & ({ effects: Effects } | { failed: string } | { untried: string });

export interface TrialSetting {
  db: Database;
  rule: Rule;
  /** If not, each transaction does without our tables, or makes them for itself. */
  migrated: boolean;
}

/** The only way out of a trial's transaction is to throw, so none can commit. */
class RolledBack extends Error {
  constructor(readonly effects: Effects) {
    super('rolled back');
  }
}

/** Fires the rows as one batch and rolls it back. If that fails, it tries each row alone. */
export async function tryRule(setting: TrialSetting, ids: string[]): Promise<Trial[]> {
  const together = await tryBatch(setting, ids);
  if ('effects' in together || ids.length === 1) return [together];
  const alone: Trial[] = [];
  for (const id of ids) alone.push(await tryBatch(setting, [id]));
  return alone;
}

async function tryBatch(setting: TrialSetting, ids: string[]): Promise<Trial> {
  for (let attempt = 1; ; attempt++) {
    const failed: FollowUp[] = [];
    const error = await fireAndThrow(setting, ids, failed);
    if (error instanceof RolledBack) return { ids, effects: error.effects };
    if (error instanceof ConfigError || classify(error) === 'outage') throw error;
    const position = setting.rule.followUps.findIndex((followUp) => failed.includes(followUp));
    const step = position < 0 ? 'a statement' : `then[${position}]`;
    const busy = classify(error) === 'lock' || (error instanceof StockError && error.state === 'locked');
    if (!busy && !isTimeout(error))
      return { ids, failed: `${position < 0 ? '' : `${step}: `}${describeError(error)}` };
    if (attempt === ATTEMPTS) {
      const cause = busy
        ? 'needs a row that another transaction has locked'
        : `takes over ${STATEMENT_MS} ms`;
      return { ids, untried: `${step} ${cause}, and checkouts must not wait for a dry run` };
    }
    await sleep(PAUSE_MS);
  }
}

async function fireAndThrow(
  { db, rule, migrated }: TrialSetting,
  ids: string[],
  failed: FollowUp[],
): Promise<unknown> {
  const { trial } = db.backend.firing;
  const readable = await trial.findReadableColumns(db, [
    rule.table,
    ...rule.releases.map(({ stock }) => stock),
  ]);
  const verdict = migrated ? `${overdue(rule)} AND ${unmarked(rule)}` : overdue(rule);
  const work = async (opened: Sql): Promise<never> => {
    const tx = noting(await trial.begin(opened, migrated, STATEMENT_MS), failed);
    throw new RolledBack(await observeFiring(tx, rule, ids, verdict, readable));
  };
  return inRuleTransaction(db, rule, work).catch((error: unknown) => error);
}

async function observeFiring(
  tx: Sql,
  rule: Rule,
  wanted: string[],
  verdict: string,
  readable: Readable,
): Promise<Effects> {
  const { trial, ...steps } = tx.backend.firing;
  const locked = await trial.lockRows(tx, rule, wanted);
  const ids = [...locked.keys()];
  const before = await trial.readRows(tx, rule, ids, readable);
  const batches: Lines[] = [];
  for (const release of rule.releases) batches.push(await steps.readTotals(tx, release, ids));
  const readAllStock = async (): Promise<Map<number, Values>[]> => {
    const found = [];
    for (const batch of batches) found.push(await trial.readStock(tx, batch, readable));
    return found;
  };
  // Before they are read, or a checkout's change would be shown as the rule's.
  const matched: Lines[] = [];
  for (const batch of batches) matched.push({ ...batch, totals: await steps.matchStock(tx, batch) });
  const busy = await steps.lockFreeStock(tx, matched);
  if (busy.length > 0) throw new StockError(busy, 'locked', 'busy');

  const stockBefore = await readAllStock();
  const destinations = { webhooks: [] };
  const budget = steps.lockBudget(tx, 0);
  const { firings, followUps } = await applyRule(tx, {
    rule,
    source: 'sweep',
    locked,
    verdict,
    destinations,
    budget,
  });
  await trial.checkConstraints(tx);

  const after = await trial.readRows(tx, rule, ids, readable);
  const stockAfter = await readAllStock();
  return {
    rows: firings.map(({ id }) => ({ id, before: before.get(id) ?? {}, after: after.get(id) })),
    stock: batches.flatMap(({ release, totals }, index) =>
      totals.map(([quantity, ...key], position) => ({
        release,
        key,
        quantity,
        before: stockBefore[index]?.get(position),
        after: stockAfter[index]?.get(position),
      })),
    ),
    followUps,
  };
}

/** So that an error can name the `then` that raised it. */
function noting(tx: Sql, failed: FollowUp[]): Sql {
  const { firing } = tx.backend;
  const runFollowUp: typeof firing.runFollowUp = (sql, followUp, rule, ids) =>
    firing.runFollowUp(sql, followUp, rule, ids).catch((error: unknown) => {
      failed.push(followUp);
      throw error;
    });
  return { ...tx, backend: { ...tx.backend, firing: { ...firing, runFollowUp } } };
}
