import { setTimeout as sleep } from 'node:timers/promises';
import { ConfigError } from '../../config/error';
import type { Database, Sql } from '../../database/database';
import { classify, describeError, isTimeout } from '../../database/errors';
import { createOwnTables } from '../../database/postgres/migrate';
import { applyRule } from '../../firing/apply-rule';
import type { FollowUpRun } from '../../firing/engine';
import { LockBudget, NO_WAIT_MS } from '../../firing/lock-budget';
import { lockFreeStock } from '../../firing/lock-stock';
import { readTotals, type Lines } from '../../firing/read-lines';
import { StockError } from '../../firing/stock-rows';
import { overdue, unmarked } from '../../database/rule/conditions';
import type { Release, Rule } from '../../database/rule/rule';
import { inRuleTransaction } from '../../database/rule/rule-transaction';
import {
  findReadableColumns,
  lockFreeRows,
  readRows,
  readStock,
  type Readable,
  type Values,
} from './read-values';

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
  /** If not, each transaction makes our tables for itself. */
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
    const statements: string[] = [];
    const error = await fireAndThrow(setting, ids, statements);
    if (error instanceof RolledBack) return { ids, effects: error.effects };
    if (error instanceof ConfigError || classify(error) === 'outage') throw error;
    const position = setting.rule.followUps.findIndex(({ sql }) => sql === statements.at(-1));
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
  statements: string[],
): Promise<unknown> {
  const readable = await findReadableColumns(db, [rule.table, ...rule.releases.map(({ stock }) => stock)]);
  return inRuleTransaction(db, rule, async (tx) => {
    if (!migrated) await createOwnTables(tx);
    await tx.run(`SET LOCAL lock_timeout = ${NO_WAIT_MS}; SET LOCAL statement_timeout = ${STATEMENT_MS}`);
    throw new RolledBack(await observeFiring(recording(tx, statements), rule, ids, readable));
  }).catch((error: unknown) => error);
}

async function observeFiring(tx: Sql, rule: Rule, wanted: string[], readable: Readable): Promise<Effects> {
  const locked = await lockFreeRows(tx, rule, wanted);
  const ids = [...locked.keys()];
  const before = await readRows(tx, rule, ids, readable);
  const batches: Lines[] = [];
  for (const release of rule.releases) batches.push(await readTotals(tx, release, ids));
  const readAllStock = async (): Promise<Map<number, Values>[]> => {
    const found = [];
    for (const batch of batches) found.push(await readStock(tx, batch, readable));
    return found;
  };
  // Before they are read, or a checkout's change would be shown as the rule's.
  const notLocked = await lockFreeStock(tx, batches);
  const stockBefore = await readAllStock();
  const busy = notLocked.filter(({ release, total }) => {
    const index = rule.releases.indexOf(release);
    return stockBefore[index]?.has(batches[index]?.totals.indexOf(total) ?? -1);
  });
  if (busy.length > 0) throw new StockError(busy, 'locked', 'busy');

  const verdict = `${overdue(rule)} AND ${unmarked(rule)}`;
  const destinations = { webhooks: [] };
  const budget = new LockBudget(tx, 0);
  const { firings, followUps } = await applyRule(tx, {
    rule,
    source: 'sweep',
    locked,
    verdict,
    destinations,
    budget,
  });
  await tx.run('SET CONSTRAINTS ALL IMMEDIATE');

  const after = await readRows(tx, rule, ids, readable);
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
function recording(tx: Sql, statements: string[]): Sql {
  const noting =
    <T>(send: (text: string, ...values: unknown[]) => T) =>
    (text: string, ...values: unknown[]): T => {
      statements.push(text);
      return send(text, ...values);
    };
  return { ...tx, rows: noting(tx.rows.bind(tx)) as Sql['rows'], run: noting(tx.run.bind(tx)) };
}
