import { signer } from '../config/secret';
import type { Endpoint } from '../config/settings';

const MAX_ANSWER_BYTES = 64 * 1024;

export interface SignedRequest {
  /** The same on every attempt, so that the receiver can tell a repeat. */
  id: string;
  body: string;
  timeoutMs: number;
  signal: AbortSignal;
}

/** `status` is absent where nothing answered. `failure` never quotes the URL, which may hold a secret. */
export type Answer = { ok: true; text: string } | { ok: false; status?: number; failure: string };

/** POSTs JSON, signed per Standard Webhooks. A redirect is a failure: the signature is for this endpoint alone. */
export async function postSigned(
  endpoint: Endpoint,
  { id, body, timeoutMs, signal }: SignedRequest,
): Promise<Answer> {
  const abort = new AbortController();
  const stop = (): void => abort.abort();
  const timer = setTimeout(stop, timeoutMs);
  signal.addEventListener('abort', stop);
  try {
    const now = new Date();
    const headers = {
      'content-type': 'application/json',
      'user-agent': 'order-timeout',
      'webhook-id': id,
      'webhook-timestamp': String(Math.floor(now.getTime() / 1000)),
      'webhook-signature': signer(endpoint.secret).sign(id, now, body),
    };
    const response = await fetch(endpoint.url, {
      method: 'POST',
      headers,
      body,
      redirect: 'manual',
      signal: abort.signal,
    });
    const text = await readStart(response);
    const { ok, status } = response;
    return ok ? { ok, text } : { ok, status, failure: `answered ${status}` };
  } catch (error) {
    const { cause } = error as { cause?: { code?: string; message?: string } };
    const why = abort.signal.aborted
      ? `within ${timeoutMs} ms`
      : `(${cause?.code ?? cause?.message ?? 'failed'})`;
    return { ok: false, failure: `gave no answer ${why}` };
  } finally {
    clearTimeout(timer);
    signal.removeEventListener('abort', stop);
  }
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
