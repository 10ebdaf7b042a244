import type { Verdict } from '../../admin/reports/verdict-schema.js';

const TOKEN = 'order-timeout.token';
const ANSWER_TIMEOUT_MS = 15_000;

interface Problem {
  code: string;
  detail: string;
  /** These two come with a status that cannot be read. */
  verdict?: Verdict;
  cause?: string | null;
}

/** An error answer of the service. Any other error means that no answer came. */
export class Refused extends Error {
  constructor(readonly problem: Problem) {
    super(problem.detail);
  }
}

/** For this tab only, and never in a URL or a cookie, which other pages could make the browser send. */
export function rememberToken(token: string): void {
  // A header cannot carry anything else, and no API_TOKEN has it.
  sessionStorage.setItem(TOKEN, token.trim().replace(/[^!-~]/g, '?'));
}

export function forgetToken(): void {
  sessionStorage.removeItem(TOKEN);
}

export function hasToken(): boolean {
  return sessionStorage.getItem(TOKEN) !== null;
}

export function get<Answer>(
  path: string,
  query: Record<string, string> = {},
  signal?: AbortSignal,
): Promise<Answer> {
  const search = new URLSearchParams(query).toString();
  return call(search ? `${path}?${search}` : path, { signal });
}

export interface Change {
  method?: 'POST' | 'DELETE';
  path: string;
  body: object;
}

/** The service does a change once, however often it is sent with one key. */
export function send<Answer>({ method = 'POST', path, body }: Change, key?: string): Promise<Answer> {
  const headers = {
    'content-type': 'application/json',
    ...(key && { 'idempotency-key': key, 'order-timeout-via': 'dashboard' }),
  };
  return call(path, { method, body: JSON.stringify(body) }, headers);
}

/** `crypto.randomUUID` is missing from a page that is served over plain HTTP. */
export function randomKey(bytes = 16): string {
  const random = crypto.getRandomValues(new Uint8Array(bytes));
  return Array.from(random, (byte) => byte.toString(16).padStart(2, '0')).join('');
}

/** The path is relative, so that the page works under a proxy's prefix. */
async function call<Answer>(path: string, init: RequestInit, headers = {}): Promise<Answer> {
  const token = sessionStorage.getItem(TOKEN);
  const response = await fetch(`v1/${path}`, {
    ...init,
    headers: { ...headers, ...(token && { authorization: `Bearer ${token}` }) },
    signal: AbortSignal.any([AbortSignal.timeout(ANSWER_TIMEOUT_MS), ...(init.signal ? [init.signal] : [])]),
  });
  if (response.ok) return (await response.json()) as Answer;
  const problem = (await response.json().catch(() => null)) as Problem | null;
  // Without a code it is a proxy that answers, in the service's place.
  throw typeof problem?.code === 'string' ? new Refused(problem) : new Error(`HTTP ${response.status}`);
}
