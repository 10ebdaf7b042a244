import type { Answer } from './http-client';

/** Failures in a row after which an endpoint counts as down: fewer for one that has never worked. */
const FAILURES = { atFirst: 32, later: 64 };
/** The pause between probes starts short, because it may be the rows that are bad and not the endpoint. */
const PROBE_GAP = { firstMs: 50, growth: 1.1, longestMs: 1000 };
/** The longest that `Retry-After` on one request holds back the others. */
const LONGEST_REST_MS = 10_000;
/** These come from an endpoint that is up, and are about the one request. */
const REFUSALS = [400, 409, 412, 422, 423];

/** Lets only a probe through, now and then, while an endpoint fails every request. */
export class CircuitBreaker {
  private failuresLeft = FAILURES.atFirst;
  private gapMs = PROBE_GAP.firstMs;
  private nextProbeAtMs = 0;
  probes = 0;

  get open(): boolean {
    return this.failuresLeft <= 0;
  }

  /** How long until a request may start. */
  get waitMs(): number {
    return this.open ? Math.max(0, this.nextProbeAtMs - performance.now()) : 0;
  }

  noteAnswer({ ok, status = 0, retryAfterMs }: Answer): void {
    if (ok || REFUSALS.includes(status)) return this.noteSuccess();
    if (retryAfterMs === undefined) {
      this.failuresLeft--;
      return;
    }
    // The first may be about its own row. If the next says the same, it is about us.
    this.postpone(Math.min(retryAfterMs, this.open ? LONGEST_REST_MS : PROBE_GAP.longestMs));
    this.failuresLeft = 0;
  }

  noteSuccess(): void {
    this.failuresLeft = FAILURES.later;
    this.gapMs = PROBE_GAP.firstMs;
    this.nextProbeAtMs = 0;
  }

  noteProbe(): void {
    this.probes++;
    this.postpone(this.gapMs);
    this.gapMs = Math.min(this.gapMs * PROBE_GAP.growth, PROBE_GAP.longestMs);
  }

  private postpone(waitMs: number): void {
    this.nextProbeAtMs = Math.max(this.nextProbeAtMs, performance.now() + waitMs);
  }
}
