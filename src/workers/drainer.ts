import { EventEmitter } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { awaitingFiring } from '../rules/conditions';
import type { Engine } from '../firing/engine';
import { findOverdue } from '../firing/find-overdue';
import { BATCH_SIZE, fire } from '../firing/fire';
import type { Rule } from '../rules/rule';
import type { Source } from '../firing/source';
import type { Confirmer } from './confirmer';

/** Transactions at once on a backlog: one prepares its batch while the other holds the stock rows. */
const LANES = 2;
/** Larger than the sweep's first batch, which only shows that there is a backlog: each one locks the stock rows once. */
const BACKLOG_BATCH_SIZE = 5000;
const LIST_SIZE = 50_000;
/** The longest that the closer and the event relay stand back for a backlog, per batch. */
const YIELD_MS = 1000;

interface Drain {
  rule: Rule;
  source: Source;
  marginMs: number;
}

/**
 * Fires whatever is overdue straight from the index, so that the broker does not pace a burst. `backlog` is
 * emitted when one begins or ends, with whether any is under way.
 */
export class Drainer extends EventEmitter<{ backlog: [underWay: boolean] }> {
  private readonly running = new Map<Rule, Promise<void>>();
  private readonly backlogs = new Set<Promise<unknown>>();
  private stopped = false;

  constructor(
    private readonly engine: Engine,
    private readonly confirmer: Confirmer,
  ) {
    super();
  }

  /** Takes the rows that are overdue by the margin, if there are any. Joins the rule's drain where one is under way. */
  sweep(rule: Rule, marginMs: number): Promise<void> {
    return this.running.get(rule) ?? this.start({ rule, source: 'sweep', marginMs });
  }

  /** For a backlog that is known to be there. */
  async drain(rule: Rule): Promise<void> {
    // A sweep under way leaves the rows that have only just fallen due.
    while (this.running.has(rule)) await Promise.allSettled([this.running.get(rule)]);
    if (!this.stopped) await this.start({ rule, source: 'backlog', marginMs: 0 });
  }

  /** Fires these rows, where they are due, or has `confirm` asked about them. Resolves to how many fired. */
  async fireRows(rule: Rule, ids: string[], source: Source): Promise<number> {
    if (!rule.definition.confirm) return (await fire(this.engine, rule, { ids }, source)).fired.length;
    this.confirmer.request(rule, ids, source);
    return 0;
  }

  /** During a backlog, wake-ups only compete with the drain; afterwards they cost one read per batch. */
  async yieldToBacklog(): Promise<void> {
    if (this.backlogs.size === 0) return;
    await Promise.race([Promise.allSettled(this.backlogs), sleep(YIELD_MS, undefined, { ref: false })]);
  }

  async stop(): Promise<void> {
    this.stopped = true;
    await Promise.allSettled(this.running.values());
  }

  private start(drain: Drain): Promise<void> {
    const { rule } = drain;
    const work = rule.set && !rule.definition.confirm ? this.fireFromIndex(drain) : this.fireFromList(drain);
    const run = work.finally(() => this.running.delete(rule));
    this.running.set(rule, run);
    return run;
  }

  /** Rows that a rule without `set` has fired stay in the index, so a search for each batch would be quadratic. */
  private async fireFromList(drain: Drain): Promise<void> {
    const { rule, source, marginMs } = drain;
    const limit = rule.definition.confirm ? BATCH_SIZE : LIST_SIZE;
    const rows = await findOverdue(this.engine.db, rule, awaitingFiring(rule, marginMs), limit);
    let fired = 0;
    for (let start = 0; start < rows.length && !this.stopped; start += BATCH_SIZE) {
      const ids = rows.slice(start, start + BATCH_SIZE).map(({ id }) => id);
      fired += await this.fireRows(rule, ids, source);
    }
    if (rows.length === limit && fired > 0 && !this.stopped) await this.fireFromList(drain);
  }

  private async fireFromIndex({ rule, source, marginMs }: Drain): Promise<void> {
    const fireBatch = async (limit: number): Promise<boolean> =>
      (await fire(this.engine, rule, { limit, marginMs }, source)).taken === limit && !this.stopped;
    if (source === 'sweep' && !(await fireBatch(BATCH_SIZE))) return;
    const lane = async (): Promise<void> => {
      while (await fireBatch(BACKLOG_BATCH_SIZE));
    };
    const backlog = Promise.allSettled(Array.from({ length: LANES }, lane));
    this.backlogs.add(backlog);
    this.emit('backlog', true);
    const results = await backlog;
    this.backlogs.delete(backlog);
    this.emit('backlog', this.backlogs.size > 0);
    for (const result of results) if (result.status === 'rejected') throw result.reason;
  }
}
