import { describeError, isContention, isStatementError, isUnavailable } from '../database/errors';
import { applyRule } from './apply-rule';
import { StillEligibleError } from './change-rows';
import { mayFire } from '../rules/conditions';
import type { Engine, Firing } from './engine';
import { inRuleTransaction } from '../rules/rule-transaction';
import { holdRows } from './set-aside';
import { lockRows, type Target } from './lock-rows';
import { giveWayAgain, hasGivenWayTooLong, PATIENT_LOCK_TIMEOUT_MS } from './patience';
import { ENTER_GATE } from './pause';
import { readLines, readTotals } from './read-lines';
import { linesOnLockedStock } from './release-stock';
import type { Rule } from '../rules/rule';
import type { Source } from './source';

export const BATCH_SIZE = 1000;
/** For finding, by halving, which rows of a batch wait for a lock. */
const BRIEF_LOCK_TIMEOUT_MS = 25;

export interface Outcome {
  /** How many rows were locked and judged. */
  taken: number;
  fired: Firing[];
}

interface Job {
  engine: Engine;
  rule: Rule;
  source: Source;
  lockTimeoutMs?: number;
}

/**
 * The one way in which a rule fires: a batch in one transaction. A row that cannot fire is held, and the rest
 * fire without it. It rejects only where no row is to blame, and is then safe to call again.
 */
export function fire(engine: Engine, rule: Rule, target: Target, source: Source): Promise<Outcome> {
  return attempt({ engine, rule, source }, target);
}

async function attempt(job: Job, target: Target): Promise<Outcome> {
  const { engine, rule, source, lockTimeoutMs } = job;
  let ids: string[] = [];
  let fired: Firing[];
  try {
    fired = await inRuleTransaction(
      engine.db,
      rule,
      async (tx) => {
        const locked = await lockRows(tx, rule, target);
        ids = [...locked.keys()];
        return applyRule(tx, { rule, source, locked, verdict: mayFire(rule), webhooks: engine.webhooks });
      },
      { lockTimeoutMs, prelude: [ENTER_GATE] },
    );
  } catch (error) {
    if (ids.length === 0 || isUnavailable(error)) throw error;
    return { taken: ids.length, fired: await recover(job, ids, error) };
  }
  if (fired.length > 0) engine.observer.fired(rule, source, fired);
  return { taken: ids.length, fired };
}

async function recover(job: Job, ids: string[], error: unknown): Promise<Firing[]> {
  const { rule, source, lockTimeoutMs } = job;
  if (lockTimeoutMs === PATIENT_LOCK_TIMEOUT_MS) {
    giveWayAgain(rule);
    return isolate({ ...job, lockTimeoutMs: undefined }, ids, error);
  }
  // A read has someone waiting for its answer.
  if (isContention(error) && source !== 'read' && hasGivenWayTooLong(rule)) {
    return (await attempt({ ...job, lockTimeoutMs: PATIENT_LOCK_TIMEOUT_MS }, { ids })).fired;
  }
  return isolate(job, ids, error);
}

/** Holds the rows that caused the error, and fires the others. */
async function isolate(job: Job, ids: string[], error: unknown): Promise<Firing[]> {
  const contended = isContention(error);
  const culprits = new Set(await findCulprits(job, ids, error));
  if (culprits.size === 0) {
    const half = Math.ceil(ids.length / 2);
    const next = contended ? { ...job, lockTimeoutMs: BRIEF_LOCK_TIMEOUT_MS } : job;
    const first = await attempt(next, { ids: ids.slice(0, half) });
    const second = await attempt(next, { ids: ids.slice(half) });
    return [...first.fired, ...second.fired];
  }
  const reason = contended
    ? `it needs a row that another transaction has locked (${describeError(error)})`
    : describeError(error);
  await holdRows(job.engine, job.rule, [...culprits], contended ? 'locked' : 'failed', reason);
  const others = ids.filter((id) => !culprits.has(id));
  return others.length > 0 ? (await attempt(job, { ids: others })).fired : [];
}

/** Empty where only halving the batch can tell. */
async function findCulprits({ engine, rule }: Job, ids: string[], error: unknown): Promise<string[]> {
  if (error instanceof StillEligibleError) return error.ids;
  if (ids.length === 1 || isStatementError(error)) return ids;
  if (!isContention(error)) return [];
  const waiting = new Set<string>();
  try {
    await inRuleTransaction(engine.db, rule, async (tx) => {
      for (const release of rule.releases) {
        const lines = await linesOnLockedStock(tx, await readTotals(tx, release, ids));
        for (const [id] of await readLines(tx, [lines], ids)) waiting.add(id);
      }
    });
  } catch (probeError) {
    // Even SKIP LOCKED waits when a whole table is locked.
    if (isContention(probeError)) return ids;
    if (isUnavailable(probeError)) throw probeError;
  }
  return ids.filter((id) => waiting.has(id));
}
