import { LOCK_BUDGET_MS } from '../config/tuning';
import type { Sql } from '../database/database';
import { classify } from '../database/errors';
import { NEEDS_LOCKED_ROW, StockError, type StockRow } from '../database/firing-values';
import { mayFire } from '../database/rule/conditions';
import { withPostponedDeadline } from '../database/rule/postponement';
import type { Rule } from '../database/rule/rule';
import { applyRule } from './apply-rule';
import { applyBrake, BrakeError, passBrake } from './brake';
import type { Engine, Firing } from './engine';
import { findStock } from './find-stock';
import { FiringSpans } from './firing-spans';
import { Isolation, type Batch } from './isolate';
import type { Source } from '../database/rule/source';

export interface FireOptions {
  /** Wait briefly for rows that someone else has locked, instead of passing over them. */
  wait?: boolean;
  /** For rows whose holds the caller has claimed: how long it may queue for a stock row that stays busy. */
  retry?: { queueMs: number };
  /** Ends the work after the transaction under way. */
  signal?: AbortSignal;
}

export interface Outcome {
  fired: Firing[];
  /** Rows that were not judged: someone else has locked them, or they are gone or plainly not eligible. */
  passedOver: string[];
  paused: boolean;
  /** A transaction was rolled back because its stock stayed busy. */
  gaveWay?: boolean;
}

interface Job extends FireOptions {
  engine: Engine;
  rule: Rule;
  source: Source;
  outcome: Outcome;
  isolation: Isolation;
}

/**
 * The one way in which a rule fires: a batch in one transaction. A row that cannot fire is set aside, and the rest
 * fire without it. It rejects only where no row is to blame, and is then safe to call again.
 */
export async function fire(
  engine: Engine,
  rule: Rule,
  ids: string[],
  source: Source,
  options: FireOptions = {},
): Promise<Outcome> {
  const outcome: Outcome = { fired: [], passedOver: [], paused: false };
  // The shop's own code closes such a rule's rows, and only its worker calls that.
  if (rule.action.type === 'call') return outcome;
  const isolation = new Isolation(engine, rule, source, options.retry !== undefined);
  const batches = isolation.firstBatches(ids);
  for (const batch of batches) {
    if (options.signal?.aborted || outcome.paused) break;
    if (batch.ids.length > 0)
      batches.push(...(await fireBatch({ ...options, engine, rule, source, outcome, isolation }, batch)));
  }
  return outcome;
}

/** Resolves to the batches that are left to try. */
async function fireBatch(job: Job, batch: Batch): Promise<Batch[]> {
  const { engine, rule, source, outcome, retry, wait } = job;
  const steps = engine.db.backend.firing;
  const seen: { waiting?: Map<string, string>; locked?: string[] } = {};
  const spans = new FiringSpans(rule);
  const { traces } = engine;
  const trace = (ids: string[]) =>
    spans.start(source, ids, traces?.isEmpty === false ? ids.map((id) => traces.of(rule, id)) : undefined);
  const transaction = async (tx: Sql) => {
    if (batch.queueFor) seen.waiting = await lockStockFirst(tx, job, batch.ids, batch.queueFor);
    const { waiting } = seen;
    const ids = waiting ? batch.ids.filter((id) => !waiting.has(id)) : batch.ids;
    // Lateness counts from the end of a postponement. The poller and wake-ups leave such rows to the retrier.
    const mayBePostponed = retry ?? wait ?? rule.definition.confirm;
    const locked = await steps.lockRows(
      tx,
      mayBePostponed ? withPostponedDeadline(rule) : rule,
      ids,
      wait && !waiting,
    );
    outcome.paused = !locked;
    if (!locked) return undefined;
    seen.locked = [...locked.keys()];
    outcome.passedOver = outcome.passedOver.concat(without(rule, ids, seen.locked));
    const budget = steps.lockBudget(tx, waiting ? 0 : LOCK_BUDGET_MS);
    const verdict = mayFire(rule, retry !== undefined);
    const applied = await applyRule(tx, {
      rule,
      source,
      locked,
      verdict,
      destinations: engine,
      budget,
      trace,
    });
    if (rule.definition.brake && applied.firings.length > 0) await budget.allowBriefWait();
    await passBrake(tx, rule, applied.firings);
    return applied;
  };

  let rest: Batch[] = [];
  try {
    const applied = await spans.around(() => steps.transaction(engine.db, rule, transaction));
    if (applied?.firings.length) {
      outcome.fired = outcome.fired.concat(applied.firings);
      engine.observer.fired(rule, source, applied);
    }
  } catch (error) {
    if (error instanceof BrakeError)
      return upToBrake(
        job,
        { ...batch, ids: [...(seen.locked ?? []), ...(seen.waiting?.keys() ?? [])] },
        error,
      );
    const kind = classify(error);
    if (kind === 'outage' || (!seen.locked && !batch.queueFor && kind !== 'row')) throw error;
    if (error instanceof StockError && error.state === 'locked') outcome.gaveWay = true;
    rest = await job.isolation.isolate({ ...batch, ids: seen.locked ?? batch.ids }, error);
  }
  if (seen.waiting) await job.isolation.blameStock(seen.waiting, 'locked', NEEDS_LOCKED_ROW);
  return rest;
}

/** The rows that fit go first. Once none does, the rule pauses. */
async function upToBrake(
  { engine, rule, outcome }: Job,
  batch: Batch,
  { fitting }: BrakeError,
): Promise<Batch[]> {
  if (fitting.length === 0) outcome.paused = await applyBrake(engine, rule);
  return [fitting, without(rule, batch.ids, fitting)].map((ids) => ({ ...batch, ids }));
}

/**
 * For stock that checkouts never leave free: queues for one row while holding nothing at all, which harms nobody
 * however long it takes, and then takes whichever others are free. Resolves to the orders that need one that is not.
 */
async function lockStockFirst(
  tx: Sql,
  { rule, retry, isolation }: Job,
  ids: string[],
  busy: StockRow[],
): Promise<Map<string, string>> {
  const steps = tx.backend.firing;
  const wanted = [];
  for (const release of rule.releases)
    wanted.push((await findStock(tx, await steps.readTotals(tx, release, ids))).matched);
  const stillBusy = await isolation.queueForStock(tx, wanted, busy, retry?.queueMs);
  return steps.ordersNeeding(tx, stillBusy, ids);
}

function without(rule: Rule, ids: string[], locked: string[]): string[] {
  if (locked.length === ids.length) return [];
  const spelled = new Set(locked.map((id) => rule.id.normalize(id)));
  return ids.filter((id) => !spelled.has(rule.id.normalize(id)));
}
