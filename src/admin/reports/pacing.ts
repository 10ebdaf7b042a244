import { setTimeout as sleep } from 'node:timers/promises';

/** Rejects where the work takes longer. The work itself goes on. */
export function inTime<T>(work: Promise<T>, limitMs: number): Promise<T> {
  const late = sleep(limitMs, undefined, { ref: false }).then(() => {
    throw new Error(`no answer within ${limitMs} ms`);
  });
  return Promise.race([work, late]);
}

/** Callers that overlap share one run, so that many viewers or a slow server cannot pile up queries. */
export function shared<T>(work: () => Promise<T>): () => Promise<T> {
  let running: Promise<T> | undefined;
  return () => (running ??= work().finally(() => (running = undefined)));
}
