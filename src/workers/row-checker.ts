import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import PQueue from 'p-queue';
import type { Settings } from '../config/settings';
import {
  LOOK_AHEAD_MS,
  PAUSED_WAKE_UP_MS,
  REREAD_TIMEOUT_MS,
  TURN_MS,
  WAKE_UP_BATCH,
} from '../config/tuning';
import { describeError, isUnavailable } from '../database/errors';
import type { Engine } from '../firing/engine';
import { isPaused } from '../firing/pause';
import { readRowStates, type RowState } from '../firing/row-state';
import type { Problems } from '../observe/problems';
import type { Rule } from '../database/rule/rule';
import type { DuePoller } from './due-poller';
import type { FireRows } from './fire-rows';

export class PausedError extends Error {}

export interface CheckerParts {
  engine: Engine;
  fireRows: FireRows;
  settings: Pick<Settings, 'sweepMs'>;
  problems: Problems;
}

/** What became of the rows that some wake-ups named. */
export interface Checked {
  /** When to look at each row next, by `performance.now()`; `Infinity` for never. Missing rows are absent. */
  nextLookMs: Map<string, number>;
  fired: Set<string>;
  /** Why Postgres refuses an id. */
  refused: Map<string, string>;
}

interface Batch {
  ids: Set<string>;
  checked: Promise<Checked>;
  /** Answers for the batch without checking it. */
  putOff(): void;
}

/** Fires the due rows among those that wake-ups name. Each rule has its own, so that one's trouble delays no other. */
export class RowChecker {
  private readonly queue = new PQueue({ concurrency: 1 });
  private waiting: Batch[] = [];
  /** The batch under way has overrun its turn. Wake-ups that waited for it would fill the consumer's window. */
  private stalled = false;

  constructor(
    private readonly rule: Rule,
    readonly poller: DuePoller,
    private readonly parts: CheckerParts,
  ) {}

  /** The answer may cover other rows too. It rejects only while Postgres is unavailable or all rules are paused. */
  async check(ids: string[]): Promise<Checked> {
    if (this.stalled) return lookLater(ids);
    const last = this.waiting.at(-1);
    const batch = last && last.ids.size < WAKE_UP_BATCH ? last : this.openBatch();
    for (const id of ids) batch.ids.add(id);
    return batch.checked;
  }

  /** Leaves the batches that have not begun, and waits for the one that has. */
  stop(): Promise<void> {
    this.putOffWaiting();
    return this.queue.onIdle();
  }

  private openBatch(): Batch {
    const ids = new Set<string>();
    let putOff = (): void => undefined;
    const checked = new Promise<Checked>((resolve, reject) => {
      putOff = () => resolve(lookLater([...ids]));
      this.queue.add(() => this.run(ids)).then((result) => result && resolve(result), reject);
    });
    const batch = { ids, checked, putOff };
    this.waiting.push(batch);
    return batch;
  }

  private async run(ids: Set<string>): Promise<Checked | undefined> {
    await this.giveWay(ids);
    if (this.waiting[0]?.ids !== ids) return undefined;
    this.waiting.shift();
    const turn = setTimeout(() => {
      this.stalled = true;
      this.putOffWaiting();
    }, TURN_MS);
    try {
      return await this.checkNow([...ids]);
    } finally {
      clearTimeout(turn);
      this.stalled = false;
    }
  }

  /** While the poller fires these rows anyway, their wake-ups only compete with it. Later one read settles many. */
  private async giveWay(ids: Set<string>): Promise<void> {
    const { poller } = this;
    await Promise.resolve();
    if (poller.busy && ids.size < WAKE_UP_BATCH) await sleep(LOOK_AHEAD_MS);
    if (poller.busy && poller.hasBacklog)
      await once(poller, 'backlog', { signal: AbortSignal.timeout(TURN_MS) }).catch(() => undefined);
  }

  private putOffWaiting(): void {
    this.queue.clear();
    for (const batch of this.waiting.splice(0)) batch.putOff();
  }

  private async checkNow(ids: string[]): Promise<Checked> {
    const part = `rule ${this.rule.name}`;
    try {
      const checked = await this.fireDue(ids);
      this.parts.problems.report(part, undefined);
      // Also where none was due: after a burst, the wake-ups of due rows are stuck behind stale ones like these.
      this.poller.nudge();
      return checked;
    } catch (error) {
      if (error instanceof PausedError || isUnavailable(error)) throw error;
      this.parts.problems.note(part, describeError(error));
      return lookLater(ids);
    }
  }

  private async fireDue(ids: string[]): Promise<Checked> {
    const { rule } = this;
    const { rows, refused, nowMs, paused } = await readRowStates(this.parts.engine, rule, ids, 'message');
    if (paused && (await isPaused(this.parts.engine.db))) throw new PausedError();
    const readAtMs = performance.now();
    const reread = rule.deadline.readsOtherRows && this.parts.settings.sweepMs === null;
    const longestMs = reread ? REREAD_TIMEOUT_MS : Infinity;
    const nextLookMs = new Map([...rows].map(([id, row]) => [id, readAtMs + delayMs(row, nowMs, longestMs)]));
    const due = [...rows].filter(([, { state, hold }]) => state === 'due' && !hold);
    const outcome = await this.parts.fireRows(rule, paused ? [] : due.map(([, { id }]) => id), 'message');
    if (due.length > 0 && (paused || outcome.paused)) {
      // Other rules share the queue, so it must keep moving. The wake-ups stay, in case the deadlines move meanwhile.
      for (const [id, row] of due) nextLookMs.set(id, readAtMs + pausedDelayMs(row, nowMs));
      this.poller.catchUpOnResume();
    }
    const fired = new Set(outcome.fired.map(({ id }) => rule.id.normalize(id) ?? id));
    for (const id of fired) nextLookMs.set(id, Infinity);
    return { nextLookMs, fired, refused };
  }
}

function lookLater(ids: string[]): Checked {
  const atMs = performance.now() + 2 * TURN_MS;
  return { nextLookMs: new Map(ids.map((id) => [id, atMs])), fired: new Set(), refused: new Map() };
}

/** How long until the row needs another look, unless it fires now. The later it is, the less often we look. */
function delayMs({ state, dueAtMs, hold }: RowState, nowMs: number, longestMs: number): number {
  if (dueAtMs === null || state === 'ineligible' || state === 'marked') return Infinity;
  if (state === 'waiting') return Math.min(dueAtMs - nowMs, longestMs);
  const soonMs = Math.min(Math.max((nowMs - dueAtMs) / 4, 20), 5000);
  // The retrier fires a row that was set aside. Its wake-up stays, since the row may have further deadlines.
  return hold ? Math.max((hold.untilMs ?? Infinity) - nowMs, 4 * soonMs) : soonMs;
}

function pausedDelayMs({ dueAtMs }: RowState, nowMs: number): number {
  const [leastMs, mostMs] = PAUSED_WAKE_UP_MS;
  return Math.min(Math.max(nowMs - (dueAtMs ?? nowMs), leastMs), mostMs);
}
