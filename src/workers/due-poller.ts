import { EventEmitter } from 'node:events';
import type { Settings } from '../config/settings';
import * as tuning from '../config/tuning';
import type { Engine } from '../firing/engine';
import { findDue, type Page, type Search } from '../firing/find-due';
import { isRulePaused } from '../firing/rule-pauses';
import { ROW_IS_LOCKED, sameReason, setAside } from '../firing/set-aside';
import type { Source } from '../database/rule/source';
import type { Problems } from '../observe/problems';
import type { Rule } from '../database/rule/rule';
import type { FireRows } from './fire-rows';
import { Loop, rest } from './loop';

export interface PollerParts {
  engine: Engine;
  fireRows: FireRows;
  settings: Pick<Settings, 'sweepMs' | 'drain' | 'brokerOff'>;
  problems: Problems;
}

interface Pass {
  source: Source;
  signal: AbortSignal;
  /** The rows that someone else had locked. */
  passedOver: string[];
}

export function pollerName(rule: Rule): string {
  return `sweep ${rule.name}`;
}

/**
 * Finds a rule's due rows in its table and fires them. On its timer it is the sweep, which makes up for lost
 * wake-ups. Nudged by wake-ups it is the drain, so that the broker does not pace a burst. `backlog` is emitted when
 * it begins and ends one.
 */
export class DuePoller extends EventEmitter<{ backlog: [] }> {
  hasBacklog = false;
  private readonly loop: Loop;
  private nudged = false;
  private awaitsResume = false;
  /** An exponential moving average of wake-ups a second. */
  private rate = { perSecond: 0, atMs: 0 };
  /** A search passes over every overdue row that stays, such as cash-on-delivery orders, so it can be slow. */
  private search = { atMs: 0, restMs: 0 };
  /** When each row that the last pass had to pass over was first found locked. */
  private lockedSinceMs = new Map<string, number>();
  /** The last few searches. One late answer makes a search seem slow and the database's clock behind, so the best counts. */
  private readings: { tookMs: number; clockAheadMs: number }[] = [];
  private ahead = { ids: new Set<string>(), fired: Promise.resolve() };
  /** When a batch last had to give way to checkouts. */
  private gaveWayAtMs = -Infinity;
  private longSearchAtMs = 0;
  private source: Source = 'sweep';

  constructor(
    private readonly rule: Rule,
    private readonly parts: PollerParts,
  ) {
    super();
    const { settings, problems } = parts;
    this.loop = new Loop(pollerName(rule), settings.sweepMs ?? Infinity, problems, (signal) =>
      this.poll(signal),
    );
  }

  get busy(): boolean {
    return this.parts.settings.drain && this.wakeUpsPerSecond() >= tuning.BUSY_PER_SECOND;
  }

  /** Wake-ups have arrived. A few are left to fire their own rows first, and nudge afterwards. */
  countWakeUps(count: number): void {
    this.rate = { perSecond: this.wakeUpsPerSecond() + count, atMs: performance.now() };
    if (this.busy) this.nudge();
  }

  nudge(): void {
    if (!this.parts.settings.drain) return;
    this.nudged = true;
    this.loop.nudge();
  }

  /** The rule is paused, and rows are due. They fire as soon as it is resumed, even with `sweep` and `drain` off. */
  catchUpOnResume(): void {
    if (this.awaitsResume) return;
    this.awaitsResume = true;
    this.loop.nudge();
  }

  async stop(): Promise<void> {
    await this.loop.stop();
    await Promise.allSettled([this.ahead.fired]);
  }

  private wakeUpsPerSecond(): number {
    return this.rate.perSecond * Math.exp((this.rate.atMs - performance.now()) / 1000);
  }

  private async poll(signal: AbortSignal): Promise<number | false> {
    if (this.awaitsResume) {
      if (await isRulePaused(this.parts.engine.db, this.rule)) return tuning.TURN_MS;
      [this.awaitsResume, this.nudged] = [false, true];
    }
    if (this.nudged) await rest(this.search.atMs + this.search.restMs - performance.now(), signal);
    if (this.nudged) this.source = 'backlog';
    this.nudged = false;
    if (signal.aborted || (this.source === 'sweep' && this.parts.settings.sweepMs === null)) return false;

    const pass: Pass = { source: this.source, signal, passedOver: [] };
    const aheadMs = this.busy ? 2 * Math.max(tuning.LOOK_AHEAD_MS, this.search.restMs) : 0;
    const marginMs =
      pass.source === 'sweep' && !this.parts.settings.brokerOff ? tuning.SWEEP_MARGIN_MS : -aheadMs;
    const backToSince = pass.source === 'sweep' && performance.now() >= this.longSearchAtMs;
    let page: Page | undefined;
    do {
      const atMs = performance.now();
      page = await this.find({ marginMs, backToSince, after: page?.next }, pass);
      this.noteSearch(atMs, page);
      await this.firePage(page, pass);
    } while (page.next && !pass.signal.aborted);

    // A pass that is repeated, for a locked row or after a failure, keeps its source.
    if (await this.noteLocked(pass)) return tuning.LOOK_AHEAD_MS;
    this.source = 'sweep';
    return false;
  }

  /** Upcoming rows are fired in the background, so that no deadline falls into the next search. */
  private async firePage({ due, upcoming }: Page, pass: Pass): Promise<void> {
    const earlier = this.ahead;
    this.ahead = { ids: new Set(), fired: Promise.resolve() };
    const isNew = (id: string): boolean => !earlier.ids.has(id);
    const rows = upcoming.filter(({ id }) => isNew(id));
    await this.fireDue(due.filter(isNew), pass).finally(() => earlier.fired);
    const ids = new Set(rows.map(({ id }) => id));
    this.ahead = { ids, fired: this.fireUpcoming(rows, pass).finally(() => ids.clear()) };
    // The next pass reports its failure.
    this.ahead.fired.catch(() => undefined);
  }

  private noteSearch(atMs: number, { clockAheadMs = -Infinity }: Page): void {
    this.readings = [{ tookMs: performance.now() - atMs, clockAheadMs }, ...this.readings].slice(
      0,
      tuning.READINGS,
    );
    const tookMs = Math.min(...this.readings.map((reading) => reading.tookMs));
    const leastMs = this.busy ? tuning.LOOK_AHEAD_MS : 0;
    this.search = { atMs, restMs: Math.max(Math.min(tookMs * tuning.REST_FACTOR, tuning.TURN_MS), leastMs) };
  }

  private async find(search: Search, pass: Pass): Promise<Page> {
    const atMs = performance.now();
    try {
      return await findDue(this.parts.engine, this.rule, search, pass.source);
    } finally {
      const nowMs = performance.now();
      const { freeMs, restFactor } = tuning.LONG_SEARCH;
      if (search.backToSince) this.longSearchAtMs = nowMs + (nowMs - atMs - freeMs) * restFactor;
    }
  }

  private async fireDue(ids: string[], pass: Pass): Promise<void> {
    if (ids.length >= tuning.WAKE_UP_BATCH) return this.fireBacklog(ids, pass);
    if (ids.length === 0) return;
    if (pass.source === 'backlog' && !this.busy) await rest(tuning.OWN_WAKE_UP_MS, pass.signal);
    await this.fire(ids, pass);
  }

  /**
   * One lane starts from the newest rows, and those that fall due meanwhile get a turn between batches, so that old
   * rows which are slow to fail cannot starve them.
   */
  private async fireBacklog(ids: string[], pass: Pass): Promise<void> {
    const listedAtMs = this.search.atMs - (pass.source === 'sweep' ? tuning.SWEEP_MARGIN_MS : 0);
    let turnAtMs = performance.now() + tuning.TURN_MS;
    const lane = async (_: unknown, index: number): Promise<void> => {
      while (ids.length > 0 && !pass.signal.aborted) {
        await this.fire(ids.splice(index === 0 ? 0 : -tuning.POLLER_BATCH, tuning.POLLER_BATCH), pass);
        if (performance.now() < turnAtMs || ids.length === 0) continue;
        turnAtMs = performance.now() + tuning.TURN_MS;
        const since = { marginMs: 0, withinMs: performance.now() - listedAtMs, limit: tuning.POLLER_BATCH };
        await this.fire((await this.find(since, pass)).due, pass);
      }
    };
    this.setBacklog(true);
    const lanes = await Promise.allSettled(Array.from({ length: tuning.LANES }, lane));
    this.setBacklog(false);
    for (const result of lanes) if (result.status === 'rejected') throw result.reason;
  }

  private async fireUpcoming(upcoming: Page['upcoming'], pass: Pass): Promise<void> {
    const clockAheadMs = Math.max(...this.readings.map((reading) => reading.clockAheadMs));
    const rows = upcoming.map(({ id, dueAtMs }) => ({ id, atMs: dueAtMs - clockAheadMs }));
    let notBeforeMs = 0;
    for (let [next] = rows; next && !pass.signal.aborted; [next] = rows) {
      await rest(Math.max(next.atMs, notBeforeMs) - performance.now(), pass.signal);
      const nowMs = performance.now();
      const ids = rows.splice(0, rows.findLastIndex(({ atMs }) => atMs <= nowMs) + 1).map(({ id }) => id);
      const { usual, contended, forMs } = tuning.BATCH_GAP_MS;
      if (ids.length > 0) notBeforeMs = nowMs + (nowMs - this.gaveWayAtMs < forMs ? contended : usual);
      await (ids.length >= tuning.WAKE_UP_BATCH ? this.fireBacklog(ids, pass) : this.fire(ids, pass));
    }
  }

  private async fire(ids: string[], pass: Pass): Promise<void> {
    const { passedOver, gaveWay, paused } = await this.parts.fireRows(this.rule, ids, pass.source, {
      signal: pass.signal,
    });
    if (paused) this.catchUpOnResume();
    if (gaveWay) this.gaveWayAtMs = performance.now();
    pass.passedOver.push(...passedOver);
  }

  /** Sets aside the rows that have stayed locked, and resolves to whether others need another look. */
  private async noteLocked({ passedOver, source }: Pass): Promise<boolean> {
    const nowMs = performance.now();
    const sinceMs = (id: string): number => this.lockedSinceMs.get(id) ?? nowMs;
    const stuck = passedOver.filter((id) => nowMs - sinceMs(id) >= tuning.TURN_MS);
    await setAside(this.parts.engine, this.rule, {
      state: 'locked',
      reasons: sameReason(stuck, ROW_IS_LOCKED),
      source,
    });
    this.lockedSinceMs = new Map(passedOver.map((id) => [id, sinceMs(id)]));
    return stuck.length < passedOver.length;
  }

  private setBacklog(hasBacklog: boolean): void {
    this.hasBacklog = hasBacklog;
    this.emit('backlog');
  }
}
