import type { Endpoint } from '../config/settings';
import { sendRequest } from './http-client';

export interface SignedRequest {
  id: string;
  body: string;
  timeoutMs: number;
  signal: AbortSignal;
}

export type Answer = { ok: true; text: string } | { ok: false; status?: number; failure: string };

export async function postSigned(endpoint: Endpoint, { signal, ...request }: SignedRequest): Promise<Answer> {
  const { ok, status, text, summary } = await sendRequest({ ...endpoint, ...request }, signal);
  return ok ? { ok, text } : { ok, status, failure: summary };
}
