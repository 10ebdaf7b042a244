import { setMaxListeners } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import PQueue from 'p-queue';
import type { Room } from '../database/store';
import { CircuitBreaker } from './circuit-breaker';
import type { Answer } from './http-client';

/** A claim is made ahead of the expected end of a request, by a few times what a claim takes, so that no slot waits. */
const CLAIM_AHEAD = { leastMs: 50, factor: 3, mostMs: 200 };
/** A claim that finds no slot for this long is given back, because its row may have changed. */
const CLAIM_FRESH_MS = 250;
/** A request is a straggler once it has taken this long, and this many times the usual. */
const STRAGGLER = { ms: 250, factor: 4 };
/** Answers for each slot that may wait to be recorded. Beyond that, their claims could run out first. */
const MAX_UNRECORDED = 8;
/** Answers gather for this long after each recording, which bounds the transactions that they cost. */
const RECORD_GAP_MS = 25;
/** At a stop, requests under way get this long to end by themselves. */
const STOP_GRACE_MS = 2000;

export interface Claim {
  /** Those that have failed so far. */
  attempts: number;
}

export interface Answered<C> {
  claim: C;
  answer: Answer;
}

/** One endpoint's work. A claim keeps other replicas off it, and runs out by itself if nothing is recorded. */
export interface Requests<C extends Claim> {
  concurrency: number;
  /** How many stragglers may run on beside `concurrency`, while later requests succeed. */
  stragglers?: number;
  claim(room: Room): Promise<C[]>;
  giveBack(claims: C[]): Promise<void>;
  send(claim: C, stop: AbortSignal): Promise<Answer>;
  /** Resolves to whether any of them had its effect, whatever it answered. */
  record(answered: Answered<C>[]): Promise<boolean>;
  /** Hears what the other steps throw. */
  failed(error: unknown): void;
}

interface Flight {
  startedAtMs: number;
  /** When it is expected to end, give or take `aheadMs`. */
  endsAtMs: number;
  aheadMs: number;
  /** Lets the next request start. */
  freeSlot: () => void;
}

/** Keeps an endpoint's slots full. Claims are made ahead of the slots and answers recorded behind them, in batches. */
export class RequestQueue<C extends Claim> {
  private readonly slots: PQueue;
  private readonly claiming = new PQueue({ concurrency: 1 });
  private readonly recording = new PQueue({ concurrency: 1 });
  private readonly sending = new PQueue();
  private readonly breaker = new CircuitBreaker();
  private readonly abort = new AbortController();
  private readonly waiting = new Map<C, NodeJS.Timeout>();
  private readonly inSlots = new Set<Flight>();
  private readonly answered: Answered<C>[] = [];
  private readonly unused: C[] = [];
  private retrying = 0;
  private claimMs: number | undefined;
  private usualMs: number | undefined;
  /** When the latest request to succeed was started. */
  private lastGoodStartMs = 0;
  private probeTimer: NodeJS.Timeout | undefined;
  private stopped = false;

  constructor(private readonly requests: Requests<C>) {
    this.slots = new PQueue({ concurrency: requests.concurrency });
    setMaxListeners(0, this.abort.signal);
  }

  /** Call it when there may be more to claim. */
  readonly fill = (): void => this.soon(this.claiming, () => this.claim());

  async stop(): Promise<void> {
    this.stopped = true;
    await this.claiming.onIdle();
    clearTimeout(this.probeTimer);
    for (const claim of this.waiting.keys()) this.giveBack(claim);
    const timer = setTimeout(() => this.abort.abort(), STOP_GRACE_MS);
    await this.sending.onIdle();
    clearTimeout(timer);
    await this.recording.onIdle();
  }

  private async claim(): Promise<void> {
    if (this.stopped || this.answered.length >= MAX_UNRECORDED * this.requests.concurrency) return;
    this.passStragglers();
    const { open, waitMs, probes } = this.breaker;
    clearTimeout(this.probeTimer);
    if (waitMs > 0) this.probeTimer = setTimeout(this.fill, waitMs);
    const total = Math.min(this.freeSlots(), open ? 1 : Infinity);
    if (waitMs > 0 || total <= 0) return;
    // Half the slots are kept for first attempts, however many rows hang on every retry.
    const retries = Math.max(0, Math.min(total, Math.ceil(this.requests.concurrency / 2) - this.retrying));
    const startMs = performance.now();
    const claims = await this.requests.claim({ total, retries, retriesFirst: open && probes % 2 === 1 });
    if (claims.length === 0) return;
    this.claimMs = movingAverage(this.claimMs, performance.now() - startMs);
    if (open) this.breaker.noteProbe();
    for (const claim of claims) this.enqueue(claim);
    if (claims.length === total) this.fill();
  }

  /** Counts those that are about to be free. */
  private freeSlots(): number {
    const nowMs = performance.now();
    const ending = [...this.inSlots].filter(({ endsAtMs, aheadMs }) => Math.abs(endsAtMs - nowMs) <= aheadMs);
    return this.requests.concurrency - this.inSlots.size + ending.length - this.waiting.size;
  }

  private passStragglers(): void {
    const { stragglers = 0 } = this.requests;
    const startedBeforeMs = Math.min(this.lastGoodStartMs, performance.now() - this.stragglerMs());
    for (const { startedAtMs, freeSlot } of this.inSlots) {
      if (startedAtMs < startedBeforeMs && this.sending.pending - this.inSlots.size < stragglers) freeSlot();
    }
  }

  private aheadMs(): number {
    const { leastMs, factor, mostMs } = CLAIM_AHEAD;
    return Math.min(Math.max(factor * (this.claimMs ?? 0), leastMs), mostMs);
  }

  private stragglerMs(): number {
    return Math.max(STRAGGLER.ms, STRAGGLER.factor * (this.usualMs ?? 0));
  }

  private enqueue(claim: C): void {
    if (claim.attempts > 0) this.retrying++;
    this.waiting.set(
      claim,
      setTimeout(() => this.giveBack(claim), CLAIM_FRESH_MS),
    );
    void this.slots.add(async () => {
      if (!this.stopped && this.stopWaiting(claim))
        await new Promise<void>((end) => void this.sending.add(() => this.send(claim, end)));
    });
  }

  private stopWaiting(claim: C): boolean {
    clearTimeout(this.waiting.get(claim));
    return this.waiting.delete(claim);
  }

  private giveBack(claim: C): void {
    this.stopWaiting(claim);
    if (claim.attempts > 0) this.retrying--;
    this.unused.push(claim);
    this.soon(this.recording, () => this.record());
  }

  private async send(claim: C, endSlot: () => void): Promise<void> {
    const freeSlot = (): void => {
      this.inSlots.delete(flight);
      endSlot();
    };
    const [startedAtMs, aheadMs] = [performance.now(), this.aheadMs()];
    const flight = { startedAtMs, endsAtMs: startedAtMs + (this.usualMs ?? Infinity), aheadMs, freeSlot };
    this.inSlots.add(flight);
    const looks = [(this.usualMs ?? 0) - aheadMs, this.stragglerMs()];
    // A timer may run a millisecond early, and must not miss the moment that it is set for.
    const timers = looks.map((afterMs) => setTimeout(this.fill, Math.max(afterMs, 0) + 2));
    try {
      const answer = await this.requests.send(claim, this.abort.signal);
      this.note(answer, flight);
      this.answered.push({ claim, answer });
      this.soon(this.recording, () => this.record());
    } catch (error) {
      this.requests.failed(error);
    } finally {
      timers.forEach(clearTimeout);
      if (claim.attempts > 0) this.retrying--;
      freeSlot();
      this.fill();
    }
  }

  private note(answer: Answer, { startedAtMs }: Flight): void {
    this.breaker.noteAnswer(answer);
    if (answer.retryAfterMs !== undefined) for (const claim of this.waiting.keys()) this.giveBack(claim);
    if (!answer.ok) return;
    this.usualMs = movingAverage(this.usualMs, performance.now() - startedAtMs);
    this.lastGoodStartMs = Math.max(this.lastGoodStartMs, startedAtMs);
  }

  private async record(): Promise<void> {
    const [answered, unused] = [this.answered.splice(0), this.unused.splice(0)];
    if (answered.length > 0 && (await this.requests.record(answered))) this.breaker.noteSuccess();
    if (unused.length > 0) await this.requests.giveBack(unused);
    this.fill();
    await sleep(RECORD_GAP_MS);
  }

  /** Runs the step once the one under way has ended. Whoever else asks meanwhile shares that run. */
  private soon(line: PQueue, step: () => Promise<void>): void {
    if (line.size === 0) line.add(step).catch((error: unknown) => this.requests.failed(error));
  }
}

function movingAverage(average: number | undefined, latest: number): number {
  return 0.9 * (average ?? latest) + 0.1 * latest;
}
