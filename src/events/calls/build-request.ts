import { isLosslessNumber, parse, stringify } from 'lossless-json';
import type { JsonTemplate, RequestTemplate } from '../../config/call-settings';
import { Template } from '../../config/template';
import { stringifyWith } from '../cloud-event';
import type { OutboundRequest } from '../http-client';

/** What a call says about its row. */
export interface CalledRow {
  rule: string;
  id: string;
  dueAtMs: number;
  /** JSON text, or `null` where the rule has no `data`. */
  data: string | null;
  idempotencyKey: string;
}

type Values = Map<string, string | null>;

/** A path segment that a server would drop or climb with. Some take what follows a `;` for a parameter. */
const NO_SEGMENT = /^(\.|%2e){0,2}(;|$)/i;

/**
 * Fills the template in. Each value is encoded for its place, so that it stays one piece of text. Where one cannot
 * stand in its place, the error names it and does not show it.
 */
export function buildRequest(template: RequestTemplate, row: CalledRow): Omit<OutboundRequest, 'timeoutMs'> {
  const { method, secret, form } = template;
  const values = valuesOf(row);
  const headers = Object.entries(template.headers).map(
    ([name, value]) => [name, fillHeader(value, values)] as const,
  );
  return {
    url: fillUrl(template.url, values),
    method,
    headers: {
      ...(form && { 'content-type': 'application/x-www-form-urlencoded' }),
      ...Object.fromEntries(headers),
      'idempotency-key': row.idempotencyKey,
    },
    body: method === 'GET' ? undefined : bodyOf(template, row, values),
    secret,
    id: row.idempotencyKey,
  };
}

function valuesOf({ id, data }: CalledRow): Values {
  const asText = (value: unknown) =>
    typeof value === 'string' || value === null ? value : (stringify(value) ?? '');
  // A json column may repeat a key, and Postgres too takes the last.
  const parsed = parse(data ?? '{}', null, { onDuplicateKey: ({ newValue }) => newValue }) as object;
  return new Map([
    ...Object.entries(parsed).map(([name, value]) => [name, asText(value)] as const),
    ['id', id],
  ]);
}

function fillUrl(url: Template, values: Values): string {
  const filled = url.fill((name) => {
    const value = values.get(name) ?? null;
    // Left out, it could turn "cancel this order" into "cancel them all".
    if (value === null) throw new Error(`{${name}} is NULL, so it cannot stand in the URL`);
    return encodeURIComponent(value);
  });
  // An encoded value holds no / or ?, so the two have the same segments.
  const segmentsOf = (text: string) => text.replace(/\?.*/, '').split('/');
  const segments = segmentsOf(filled);
  for (const [index, typed] of segmentsOf(url.fill((name) => `{${name}}`)).entries()) {
    if (typed.includes('{') && NO_SEGMENT.test(segments[index] ?? '')) {
      throw new Error(`${typed} is empty, "." or "..", which would change the URL's path`);
    }
  }
  return filled;
}

function fillHeader(header: Template, values: Values): string {
  const filled = header.fill((name) => {
    const value = values.get(name) ?? '';
    if (/\p{Cc}/u.test(value))
      throw new Error(`{${name}} has a control character, so it cannot stand in a header`);
    return value;
  });
  // `fetch` sends each character as one byte.
  return Buffer.from(filled).toString('latin1');
}

function bodyOf(
  { json, form }: RequestTemplate,
  { rule, id, dueAtMs, data }: CalledRow,
  values: Values,
): string {
  const fill = (text: Template) => text.fill((name) => values.get(name) ?? '');
  const write = (value: JsonTemplate): string => {
    if (value instanceof Template) {
      return value.soleName && values.get(value.soleName) === null ? 'null' : JSON.stringify(fill(value));
    }
    if (Array.isArray(value)) return `[${value.map(write).join(',')}]`;
    if (!(value instanceof Map)) return isLosslessNumber(value) ? value.value : JSON.stringify(value);
    return `{${[...value].map(([key, item]) => `${JSON.stringify(key)}:${write(item)}`).join(',')}}`;
  };
  if (form)
    return new URLSearchParams(form.map(([name, value]): [string, string] => [name, fill(value)])).toString();
  return json ? write(json) : stringifyWith({ rule, id, dueAt: new Date(dueAtMs) }, 'data', data ?? '{}');
}
