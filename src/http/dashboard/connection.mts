import type { ReplicaStatus } from '../../admin/reports/status-schema.js';
import { get, Refused } from './api.mjs';
import { setClock } from './countdown.mjs';
import { sleep } from './repeat.mjs';

// A service that freezes just after an answer is reported after the three of these, and no verdict outlives the fourth.
export const STATUS_EVERY_MS = 1000;
const PROBE_AFTER_MS = 1000;
const PROBE_TIMEOUT_MS = 2000;
const FRESH_FOR_MS = 4500;

export interface Reading {
  status: ReplicaStatus;
  /** The service has just vouched for it. */
  fresh: boolean;
}

/** Two clocks, because one can be set back and the other stands still while a laptop sleeps. */
function stopwatch(): () => number {
  const [wall, steady] = [Date.now(), performance.now()];
  return () => Math.max(Date.now() - wall, performance.now() - steady);
}

let latest: { status: ReplicaStatus; age: () => number } | undefined;

/** Why the last request for the status failed. */
export let failure: Error | undefined;

/** When the request under way was sent. */
let askedAt = performance.now();

export function reading(): Reading | undefined {
  return latest && { status: latest.status, fresh: !failure && latest.age() < FRESH_FOR_MS };
}

/** Old figures are no cause for alarm in a tab that has only just come back and asked. */
export function hasJustAsked(): boolean {
  return document.hidden || performance.now() - askedAt < PROBE_AFTER_MS;
}

export function forgetStatus(): void {
  latest = undefined;
}

export function needsToken(): boolean {
  return failure instanceof Refused && failure.problem.code === 'unauthorized';
}

export async function readStatus(restarted: AbortSignal): Promise<void> {
  // From the question and not the answer, which may have waited out a sleep.
  const age = stopwatch();
  askedAt = performance.now();
  const request = new AbortController();
  void abortIfFrozen(request);
  try {
    const status = await get<ReplicaStatus>(
      'status',
      { maxWait: '2s' },
      AbortSignal.any([restarted, request.signal]),
    );
    setClock(status.serverTime);
    latest = { status, age };
    failure = undefined;
  } catch (error) {
    if (!restarted.aborted) failure = error as Error;
    if (needsToken()) forgetStatus();
  } finally {
    request.abort();
  }
}

/** A slow status may be a busy database's. Only a service that is frozen or cut off is silent on /healthz too. */
async function abortIfFrozen(request: AbortController): Promise<void> {
  for (;;) {
    await sleep(PROBE_AFTER_MS);
    if (request.signal.aborted) return;
    await fetch('healthz', { signal: AbortSignal.timeout(PROBE_TIMEOUT_MS) }).catch(() => request.abort());
  }
}
