import { setTimeout as sleep } from 'node:timers/promises';
import type { Database } from '../database/database';
import { describeError } from '../database/errors';
import type { Problems } from '../observe/problems';
import { findUpcoming } from '../firing/find-overdue';
import { BATCH_SIZE } from '../firing/fire';
import type { Rule } from '../rules/rule';
import { Agenda } from './agenda';
import type { Drainer } from './drainer';

/** From this many wake-ups a second they queue behind each other, so rows are fired without waiting for theirs. */
const BUSY_PER_SECOND = 100;
/** Below that, a row is left this long to its own wake-up, so that its firing shows that the queues work. */
const OWN_WAKE_UP_MS = 50;
const SHORTEST_REST_MS = 50;
/** After a search that has listed all that is coming. It looks twice as far, in case the wake-ups pause. */
const BUSY_REST_MS = 250;
/**
 * A search must pass over every overdue row that stays, such as cash-on-delivery orders or sent reminders. Resting
 * this many times as long as one takes keeps steady wake-ups from turning that into a constant load.
 */
const REST_FACTOR = 10;
const LONGEST_REST_MS = 5000;
/** A late answer makes the search seem slow and the database's clock behind, so the best of the last few counts. */
const READINGS = 4;

/** While a rule's wake-ups arrive, searches its index for the rows whose own are still on their way. */
export class Lookout {
  private readonly agenda: Agenda;
  private readonly abort = new AbortController();
  private searching: Promise<void> | undefined;
  private draining: Promise<unknown> | undefined;
  /** The rows that wake-ups have named since the last search began. Absent where none has arrived. */
  private named: Set<string> | undefined;
  private rate = { perSecond: 0, atMs: 0 };
  private readings: { tookMs: number; clockAheadMs: number }[] = [];

  constructor(
    private readonly db: Database,
    private readonly rule: Rule,
    drainer: Drainer,
    private readonly problems: Problems,
  ) {
    this.agenda = new Agenda(async (ids, more) => {
      if (more) await (this.draining = this.attempt(drainer.drain(rule)));
      else await this.attempt(drainer.fireRows(rule, ids, 'backlog'));
    });
  }

  get busy(): boolean {
    return this.wakeUpsPerSecond() >= BUSY_PER_SECOND;
  }

  /** Wake-ups for these rows have arrived. */
  notice(ids: string[]): void {
    this.rate = { perSecond: this.wakeUpsPerSecond() + ids.length, atMs: performance.now() };
    this.named ??= new Set();
    if (!this.busy) for (const id of ids) this.named.add(id);
    if (!this.abort.signal.aborted) this.searching ??= this.searchWhileNoticed();
  }

  async stop(): Promise<void> {
    this.abort.abort();
    await Promise.all([this.searching, this.agenda.stop()]);
  }

  /** Each wake-up counts for less as it ages, and for one second in all. */
  private wakeUpsPerSecond(): number {
    return this.rate.perSecond * Math.exp((this.rate.atMs - performance.now()) / 1000);
  }

  private async searchWhileNoticed(): Promise<void> {
    const { signal } = this.abort;
    while (this.named && !signal.aborted) {
      const { named } = this;
      this.named = undefined;
      const restMs = (await this.attempt(this.search(named))) ?? BUSY_REST_MS;
      await sleep(restMs, undefined, { signal }).catch(() => undefined);
      await this.draining;
    }
    this.searching = undefined;
  }

  /** Resolves to how long to rest. */
  private async search(named: Set<string>): Promise<number> {
    const { rule, busy } = this;
    const aheadMs = busy ? 2 * this.restMs(BUSY_REST_MS) : 0;
    const startMs = performance.now();
    const { rows, clockAheadMs } = await findUpcoming(this.db, rule, aheadMs, BATCH_SIZE);
    this.readings = [{ tookMs: performance.now() - startMs, clockAheadMs }, ...this.readings].slice(
      0,
      READINGS,
    );

    const cutShort = rows.length === BATCH_SIZE;
    const leaveToWakeUps = !busy && !cutShort;
    const shiftMs =
      (leaveToWakeUps ? OWN_WAKE_UP_MS : 0) -
      Math.max(...this.readings.map((reading) => reading.clockAheadMs));
    const items = rows
      .filter(({ id }) => !leaveToWakeUps || !named.has(rule.id.normalize(id) ?? id))
      .map(({ id, dueAtMs }) => ({ id, atMs: dueAtMs + shiftMs }));
    this.agenda.replace(items, cutShort);
    return this.restMs(busy && !cutShort ? BUSY_REST_MS : SHORTEST_REST_MS);
  }

  private restMs(atLeastMs: number): number {
    const tookMs = this.readings.length > 0 ? Math.min(...this.readings.map((reading) => reading.tookMs)) : 0;
    return Math.min(Math.max(REST_FACTOR * tookMs, atLeastMs), LONGEST_REST_MS);
  }

  private async attempt<T>(work: Promise<T>): Promise<T | undefined> {
    const part = `drain ${this.rule.name}`;
    try {
      const result = await work;
      this.problems.report(part, undefined);
      return result;
    } catch (error) {
      this.problems.note(part, describeError(error));
      return undefined;
    }
  }
}
