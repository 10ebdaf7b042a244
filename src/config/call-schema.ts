import { LosslessNumber } from 'lossless-json';
import { z } from 'zod';
import type { CallSettings, JsonTemplate, RequestTemplate } from './call-settings';
import { ConfigError, quote } from './error';
import { readWith } from './fields';
import { endpoint, mapOf, orJust, positiveDuration, section, text } from './settings-fields';
import type { Handler } from './settings-input';
import { readSql } from './sql-text';
import { readTemplate, readUrlTemplate, Template, VALUE_NAME } from './template';
import { notInFile, writtenAs } from './written-form';

const DEFAULTS = { timeoutMs: 15_000, concurrency: 16 };
/** Node's `fetch` gives up after this long by itself. */
const MAX_TIMEOUT_MS = 300_000;
const MAX_CONCURRENCY = 1000;
/** A Postgres function takes 100 arguments, and each value needs two. */
const MAX_DATA_VALUES = 50;

const METHODS = ['POST', 'PUT', 'PATCH', 'DELETE', 'GET'];
const OWN_HEADERS =
  /^(host|content-length|transfer-encoding|connection|keep-alive|upgrade|expect|idempotency-key|webhook-(id|timestamp|signature))$/i;

const timeout = positiveDuration.refine((ms) => ms <= MAX_TIMEOUT_MS, 'Must be at most 5m.');

const concurrency = text
  .refine(
    (typed) => /^[1-9]\d*$/.test(typed) && Number(typed) <= MAX_CONCURRENCY,
    `Must be a whole number from 1 to ${MAX_CONCURRENCY}.`,
  )
  .transform(Number);

const method = writtenAs(
  text.toUpperCase().refine((typed) => METHODS.includes(typed), `Must be one of ${METHODS.join(', ')}.`),
  z.enum([...METHODS, ...METHODS.map((each) => each.toLowerCase())]),
);

const pairs = <Value extends z.ZodType>(name: z.ZodType<string>, value: Value, example: string) =>
  mapOf(name, value, `Must hold "name: value" pairs, as in ${example}.`);

const headers = pairs(
  text
    .regex(/^[\w!#$%&'*+.^`|~-]+$/, "A header's name has letters, digits and dashes, and no spaces.")
    .refine((name) => !OWN_HEADERS.test(name), 'The service sets this header itself. Remove it.'),
  z
    .string()
    .regex(/^[\t\P{Cc}]*$/u, 'Has a line break or another control character. Remove it.')
    .transform(readWith(readTemplate)),
  '{ authorization: "Bearer ${SHOP_TOKEN}" }',
).transform((named) => Object.fromEntries([...named].map(([name, value]) => [name.toLowerCase(), value])));

const formValue = z.string().transform(readWith(readTemplate));
const form = pairs(text, formValue, '{ order: "{id}" }').transform((named) => [...named]);

function readJson(value: unknown): JsonTemplate {
  if (typeof value === 'string') return readTemplate(value);
  if (Array.isArray(value)) return value.map(readJson);
  if (value instanceof Map) return new Map([...value].map(([key, item]) => [String(key), readJson(item)]));
  if (value === null || typeof value === 'boolean' || value instanceof LosslessNumber) return value;
  throw new ConfigError('Must hold only text, numbers, true, false, null, lists and mappings.');
}

const json = writtenAs(
  z
    .unknown()
    .refine(
      (value) => value instanceof Map || Array.isArray(value),
      'Must be a mapping or a list, as in { orderId: "{id}" }, with no quotes around the whole.',
    )
    .transform((value, context) => readWith(() => readJson(value))('', context)),
  z.union([z.looseObject({}), z.array(z.unknown())]),
);

const call = orJust(
  'url',
  section({
    url: text
      .transform(readWith(readUrlTemplate))
      .describe('Your endpoint. It may hold {id}, and {name} for each name in "data".'),
    method: method.default('POST').describe('The HTTP method. The default is POST.'),
    headers: headers
      .default({})
      .describe('Request headers, such as { authorization: "Bearer ${SHOP_TOKEN}" }.'),
    json: json
      .optional()
      .describe('A JSON body, such as { orderId: "{id}" }. The default is {rule, id, dueAt, data}.'),
    form: form.optional().describe('A form body, in place of "json".'),
    secret: endpoint.secret.optional(),
    timeout: timeout.default(DEFAULTS.timeoutMs).describe('How long one call may take. The default is 15s.'),
    concurrency: concurrency
      .default(DEFAULTS.concurrency)
      .describe('How many calls each replica makes at once. The default is 16.'),
  })
    .refine(({ json, form }) => !json || !form, 'Has both "json" and "form". Keep one.')
    .refine(({ method, json, form }) => method !== 'GET' || !(json ?? form), {
      path: ['method'],
      error: 'A GET has no body. Put the values in the URL, or choose another method.',
    }),
);

const data = pairs(
  text.regex(
    new RegExp(`^${VALUE_NAME}$`, 'u'),
    'A name has letters, digits, - and _, and starts with a letter.',
  ),
  z.string().transform(readWith(readSql)),
  '{ customer: customer_id }',
)
  .max(
    MAX_DATA_VALUES,
    `Has more than ${MAX_DATA_VALUES} values. Group some in a JSON object, or leave some out.`,
  )
  .transform((named) => (named.size > 0 ? Object.fromEntries(named) : undefined));

/** The keys of a rule that this file reads. */
export const callKeys = {
  call: call
    .optional()
    .describe(
      'Closes the row through your own HTTP endpoint, in place of "set". It needs "when" and "done".',
    ),
  handler: notInFile(
    z
      .custom<Handler>(
        (value) => typeof value === 'function',
        'Must be a function, which only createService can be given. In a settings file, use "call".',
      )
      .optional(),
  ),
  timeout: notInFile(timeout.optional()),
  concurrency: notInFile(concurrency.optional()),
  data: data.optional().describe('Values for events and calls: each a name, and SQL over the row.'),
};

type CallKeys = z.output<z.ZodObject<typeof callKeys>>;
type Neighbours = {
  when?: string;
  done?: string;
  set?: string;
  then: unknown[];
  release: unknown[];
  confirm?: unknown;
};

/** Checks these keys against the rule's others, and makes one setting of `call` or `handler` and their limits. */
export function withCall<Rule extends CallKeys & Neighbours>(rule: Rule, context: z.RefinementCtx) {
  for (const [key, message] of findProblems(rule)) context.addIssue({ code: 'custom', path: [key], message });
  const { call, handler, timeout, concurrency, ...rest } = rule;
  let settings: CallSettings | undefined;
  if (call) {
    const { timeout: timeoutMs, concurrency, ...request } = call;
    settings = { timeoutMs, concurrency, request };
  } else if (handler) {
    settings = {
      timeoutMs: timeout ?? DEFAULTS.timeoutMs,
      concurrency: concurrency ?? DEFAULTS.concurrency,
      handler,
    };
  }
  return { ...rest, ...(settings && { call: settings }) };
}

function* findProblems(rule: CallKeys & Neighbours): Generator<[key: string, message: string]> {
  const { call, handler, data = {} } = rule;
  for (const key of ['timeout', 'concurrency'] as const) {
    if (rule[key] === undefined || handler) continue;
    if (call) yield [key, 'Belongs under "call". Move it there, and indent it.'];
    else yield [key, 'Is only for a rule with "handler". A deadline is set under "due", as in "after: 30m".'];
  }
  if (!call && !handler) {
    if (rule.done !== undefined)
      yield ['done', 'Is only for a rule with "call" or "handler". Add one, or remove it.'];
    return;
  }
  const action = call ? '"call"' : '"handler"';
  if (call && handler) yield ['handler', 'Cannot stand beside "call". Keep one.'];
  if (rule.when === undefined)
    yield ['when', `Is required with ${action}. Add the condition of a row that is still open.`];
  if (rule.done === undefined) {
    yield [
      'done',
      `Is required with ${action}. Add what a closed row looks like, such as status = 'cancelled'.`,
    ];
  }
  const beside = { set: rule.set, release: rule.release[0], then: rule.then[0], confirm: rule.confirm };
  for (const [key, value] of Object.entries(beside)) {
    if (value)
      yield [
        key,
        `Cannot stand beside ${action}, where your own code does all the work. Remove one of them.`,
      ];
  }
  if (!call) return;
  if (Object.hasOwn(data, 'id'))
    yield ['data', `Has a value named "id", but {id} is the row's key. Rename it.`];
  const known = ['id', ...Object.keys(data)];
  for (const name of new Set(templatesOf(call).flatMap(({ names }) => names))) {
    if (known.includes(name)) continue;
    const choices = known.map((each) => `{${each}}`).join(', ');
    yield ['call', `Uses ${quote(`{${name}}`)}, but knows only ${choices}. Add the name under "data".`];
  }
}

function templatesOf({ url, headers, form = [], json = null }: RequestTemplate): Template[] {
  const inJson = (value: JsonTemplate): Template[] => {
    if (value instanceof Template) return [value];
    return Array.isArray(value) || value instanceof Map ? [...value.values()].flatMap(inJson) : [];
  };
  return [url, ...Object.values(headers), ...form.map(([, value]) => value), ...inJson(json)];
}
