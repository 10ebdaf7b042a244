import { setTimeout as sleep } from 'node:timers/promises';
import { NoAnswerError } from '../../database/errors';

const STEP_MS = 100;
const PING_EVERY_MS = 500;

export class TooSlowError extends Error {}

/**
 * Rejects where the work takes longer. The work itself goes on. The time is counted in steps, so that a process that
 * was frozen or starved does not take its own absence for a server's.
 */
export async function inTime<T>(work: Promise<T>, limitMs: number): Promise<T> {
  let timer: NodeJS.Timeout | undefined;
  let leftMs = limitMs;
  const late = new Promise<never>((_resolve, reject) => {
    timer = setInterval(() => {
      if ((leftMs -= STEP_MS) <= 0) reject(new TooSlowError(`no answer within ${limitMs} ms`));
    }, STEP_MS).unref();
  });
  try {
    return await Promise.race([work, late]);
  } finally {
    clearInterval(timer);
  }
}

/** Waits for slow work on the database for as long as pings are answered, which tells a busy server from a frozen one. */
export async function whileAnswering<T>(
  work: Promise<T>,
  ping: () => Promise<unknown>,
  limitMs: number,
): Promise<T> {
  const ended = new AbortController();
  const watch = async (): Promise<never> => {
    for (;;) {
      await inTime(ping(), limitMs).catch((error: unknown) => {
        throw error instanceof TooSlowError ? new NoAnswerError(`it was silent for ${limitMs} ms`) : error;
      });
      await sleep(PING_EVERY_MS, undefined, { signal: ended.signal });
    }
  };
  try {
    return await Promise.race([work, watch()]);
  } finally {
    ended.abort();
  }
}

/** Callers that overlap share one run, so that many viewers or a slow server cannot pile up queries. */
export function shared<T>(work: () => Promise<T>): () => Promise<T> {
  let running: Promise<T> | undefined;
  return () => (running ??= work().finally(() => (running = undefined)));
}
