import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { inspect } from 'node:util';
import { isSafeNumber, parse } from 'lossless-json';
import type { Handler } from '../../config/settings-input';
import type { CalledRow } from './build-request';
import { withinTime, type Answer } from '../http-client';

/** How long a handler gets to return once its signal is aborted. */
const UNWIND_MS = 100;
/** A handler that ignores its signal is still at work, so its row is left to it for this many time-outs more. */
const OVERRUN_TIMEOUTS = 10;
const MAX_MESSAGE_LENGTH = 300;

/** Calls the app's own function as `sendRequest` calls an endpoint. It never rejects. */
export function callHandler(
  handler: Handler,
  row: CalledRow,
  timeoutMs: number,
  stop: AbortSignal,
): Promise<Answer> {
  return withinTime(timeoutMs, stop, async (signal) => {
    const aborted = once(signal, 'abort');
    const running = run(handler, row, signal);
    const answer = await Promise.race([running, aborted.then(() => sleep(UNWIND_MS))]);
    if (answer && !signal.aborted) return answer;
    const summary = `did not finish ${stop.aborted ? 'before the service stopped' : `within ${timeoutMs} ms`}`;
    const busyMs = answer ? undefined : stop.aborted ? timeoutMs : OVERRUN_TIMEOUTS * timeoutMs;
    return { ok: false, text: '', summary, busyMs };
  });
}

async function run(
  handler: Handler,
  { rule, id, dueAtMs, data, idempotencyKey }: CalledRow,
  signal: AbortSignal,
): Promise<Answer> {
  try {
    await handler({ rule, id, dueAt: new Date(dueAtMs), data: readData(data), idempotencyKey, signal });
    return { ok: true, text: '', summary: 'returned' };
  } catch (error) {
    return { ok: false, text: '', summary: `threw ${describe(error)}` };
  }
}

/** A number that JavaScript would round stays text. */
export function readData(json: string | null): Record<string, unknown> {
  return parse(json ?? '{}', null, {
    parseNumber: (digits) => (isSafeNumber(digits) ? Number(digits) : digits),
    onDuplicateKey: ({ newValue }) => newValue,
  }) as Record<string, unknown>;
}

/** One line that Postgres can store, whatever was thrown. */
function describe(error: unknown): string {
  const { message } = Object(error) as { message?: unknown };
  const text = typeof message === 'string' ? message : inspect(error);
  return JSON.stringify(text.replace(/\s+/g, ' ').trim().slice(0, MAX_MESSAGE_LENGTH));
}
