import { LOCK_BUDGET_MS, REST_FACTOR, RETRY_POLL_MS, STOCK_QUEUE_MS, TURN_MS } from '../config/tuning';
import { noteFailure } from '../events/note-failure';
import type { Retries, RetryKind } from '../database/store';
import { endRetries, nextRetries } from '../firing/claim-retries';
import type { Engine } from '../firing/engine';
import { fire } from '../firing/fire';
import { ROW_IS_LOCKED, sameReason, setAside } from '../firing/set-aside';
import type { Problems } from '../observe/problems';
import type { Rule } from '../database/rule/rule';
import type { EndpointWorker } from './endpoint-worker';
import { Loop, rest } from './loop';

export interface RetrierParts {
  engine: Engine;
  /** Where the rule has `call`, `handler` or `confirm`. */
  endpoint?: EndpointWorker;
  problems: Problems;
}

/**
 * Tries a rule's rows again when their back-off ends. It works apart from the poller, and on one batch of each kind
 * at a time, so that any number of bad rows delays no row that has not been tried.
 */
export class Retrier {
  private readonly loop: Loop;
  private readonly running = new Map<RetryKind, Promise<void>>();

  constructor(
    private readonly rule: Rule,
    private readonly parts: RetrierParts,
  ) {
    this.loop = new Loop(`retrier ${rule.name}`, RETRY_POLL_MS, parts.problems, async (signal) => {
      let nextMs = Infinity;
      for (const { kind, waitMs } of await nextRetries(parts.engine.db, rule)) {
        if (waitMs > 0) nextMs = Math.min(nextMs, waitMs);
        else if (!this.running.has(kind)) this.running.set(kind, this.retryBatch(kind, signal));
      }
      return nextMs;
    });
  }

  /** Rows have been set aside. */
  nudge(): void {
    this.loop.nudge();
  }

  async stop(): Promise<void> {
    await this.loop.stop();
    await Promise.all(this.running.values());
  }

  private async retryBatch(kind: RetryKind, signal: AbortSignal): Promise<void> {
    const { rule, parts } = this;
    const { db } = parts.engine;
    try {
      for (const retries of await db.backend.store.claimRetries(db, rule, kind)) {
        const startMs = performance.now();
        const fired = await this.retry(retries, kind === 'stuck' ? STOCK_QUEUE_MS : LOCK_BUDGET_MS, signal);
        const wastedMs = (performance.now() - startMs) * (1 - fired / retries.ids.length);
        await rest(Math.min(wastedMs * REST_FACTOR, TURN_MS), signal);
      }
    } catch (error) {
      noteFailure(parts.problems, `retries of ${rule.name}`, error);
      await rest(TURN_MS, signal);
    }
    this.running.delete(kind);
    this.nudge();
  }

  /** Resolves to how many fired. Whatever it leaves unfinished comes back when the claim ends. */
  private async retry(
    { ids, source, claim }: Retries,
    queueMs: number,
    signal: AbortSignal,
  ): Promise<number> {
    const { rule } = this;
    const { engine, endpoint } = this.parts;
    const { fired, passedOver, paused } = await fire(engine, rule, ids, source, {
      retry: { queueMs },
      signal,
    });
    if (paused || signal.aborted) return fired.length;
    await setAside(engine, rule, { state: 'locked', reasons: sameReason(passedOver, ROW_IS_LOCKED), source });
    // Only a row whose `proceed` is still fresh has fired. The others go to the endpoint again.
    if (endpoint) endpoint.request(ids, source, claim);
    else await endRetries(engine.db, rule, ids, claim);
    return fired.length;
  }
}
