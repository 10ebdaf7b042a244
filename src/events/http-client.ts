import { signer } from '../config/secret';
import { withoutInstrumentation } from '../observe/spans';
import { traceHeaders, type TraceContext } from '../observe/trace-context';

const MAX_ANSWER_BYTES = 64 * 1024;
/** So that a mistaken `Retry-After` cannot silence an endpoint for good. */
const MAX_RETRY_AFTER_MS = 24 * 3600 * 1000;
/** How long past its time-out a request is taken to be still at work. */
export const LATE_FINISH_MS = 5000;

export interface OutboundRequest {
  url: string;
  method?: string;
  /** By lower-case name. A body is JSON unless these say otherwise. */
  headers?: Record<string, string>;
  body?: string;
  /** With a secret, the request is signed per Standard Webhooks. */
  secret?: string;
  /** The signed `webhook-id`, by which the receiver can tell a repeat. */
  id: string;
  timeoutMs: number;
  trace?: TraceContext;
}

export interface Answer {
  /** A 2xx, or a handler that returned. */
  ok: boolean;
  /** Absent where nothing answered. */
  status?: number;
  text: string;
  /** What happened, to follow "the endpoint". It never quotes the request or the answer, which may hold a secret. */
  summary: string;
  retryAfterMs?: number;
  /** Where we stopped waiting: how much longer the other side may be at work. */
  busyMs?: number;
}

/** Sends one request, and never rejects. A redirect is not followed: the credentials are for this endpoint alone. */
export async function sendRequest(request: OutboundRequest, stop: AbortSignal): Promise<Answer> {
  const { url, method = 'POST', body, timeoutMs } = request;
  const endMs = performance.now() + timeoutMs;
  return withinTime(timeoutMs, stop, async (signal) => {
    try {
      const send = () =>
        fetch(url, { method, headers: headersOf(request), body, redirect: 'manual', signal });
      const response = await (request.trace ? withoutInstrumentation(send) : send());
      const { ok, status, headers } = response;
      const retryAfterMs = ok ? undefined : readRetryAfter(headers.get('retry-after'));
      return { ok, status, text: await readStart(response), summary: `answered ${status}`, retryAfterMs };
    } catch (error) {
      const { cause } = error as { cause?: { code?: string; message?: string } };
      const busyMs = signal.aborted ? Math.max(endMs - performance.now(), 0) + LATE_FINISH_MS : undefined;
      const cutShort = stop.aborted ? 'before the service stopped' : `within ${timeoutMs} ms`;
      const why = signal.aborted ? cutShort : `(${cause?.code ?? cause?.message ?? 'failed'})`;
      return { ok: false, text: '', summary: `gave no answer ${why}`, busyMs };
    }
  });
}

/** Gives `work` a signal that ends with `stop` or the time. `AbortSignal.any` would leak through a long-lived `stop`. */
export async function withinTime<T>(
  timeoutMs: number,
  stop: AbortSignal,
  work: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  const abort = new AbortController();
  const end = (): void => abort.abort();
  const timer = setTimeout(end, timeoutMs);
  stop.addEventListener('abort', end);
  try {
    return await work(abort.signal);
  } finally {
    clearTimeout(timer);
    stop.removeEventListener('abort', end);
  }
}

/** The wait before the next attempt: up to a fifth more than asked, so that those that failed together spread out. */
export function waitAfter({ retryAfterMs = 0 }: Pick<Answer, 'retryAfterMs'>, backOffMs: number): number {
  return Math.round(Math.max(backOffMs, retryAfterMs) * (1 + Math.random() / 5));
}

function headersOf({ headers, body, secret, id, trace }: OutboundRequest): Record<string, string> {
  const now = new Date();
  return {
    'user-agent': 'order-timeout',
    ...(body !== undefined && { 'content-type': 'application/json' }),
    ...traceHeaders(trace),
    ...headers,
    ...(secret !== undefined && {
      'webhook-id': id,
      'webhook-timestamp': String(Math.floor(now.getTime() / 1000)),
      'webhook-signature': signer(secret).sign(id, now, body ?? ''),
    }),
  };
}

/** Seconds, or an HTTP date. */
function readRetryAfter(header: string | null): number | undefined {
  if (header === null) return undefined;
  const waitMs = /^\d+(\.\d+)?$/.test(header) ? Number(header) * 1000 : Date.parse(header) - Date.now();
  return waitMs > 0 ? Math.min(waitMs, MAX_RETRY_AFTER_MS) : undefined;
}

async function readStart({ body }: Response): Promise<string> {
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of (body ?? []) as AsyncIterable<Uint8Array>) {
    chunks.push(chunk);
    size += chunk.length;
    if (size > MAX_ANSWER_BYTES) break;
  }
  return new TextDecoder().decode(Buffer.concat(chunks));
}
