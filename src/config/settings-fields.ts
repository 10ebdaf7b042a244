import { z } from 'zod';
import { quote } from './error';
import { duration, readWith } from './fields';
import { joinSecrets, readSecret } from './secret';
import { suggest } from './suggest';
import { readEndpointUrl } from './urls';
import { writtenAs } from './written-form';

// The building blocks of the settings file's schema. Its input is Maps, arrays, strings and nulls.

const ON = /^(on|true|yes|y|1|enabled?)$/i;
const OFF = /^(off|false|no|n|0|disabled?|never|none)$/i;

const isText = (value: unknown) => typeof value === 'string';
export const isOn = (value: unknown) => typeof value === 'string' && ON.test(value);
export const isOff = (value: unknown) => typeof value === 'string' && OFF.test(value);

export const text = z.string().min(1, 'Is empty. Give it a value.');

export const onOrOff = writtenAs(
  z
    .unknown()
    .refine((value) => isOn(value) || isOff(value), 'Must be on or off.')
    .transform(isOn),
  z.union([z.enum(['on', 'off']), z.boolean()]),
);

export const positiveDuration = duration.refine((ms) => ms > 0, 'Must be longer than zero.');

export const endpoint = {
  url: text.transform(readWith(readEndpointUrl)).describe('An http or https URL, with no user or password.'),
  secret: writtenAs(
    z.preprocess(
      (value) => (Array.isArray(value) && value.every(isText) ? joinSecrets(value) : value),
      text.transform(readWith(readSecret)),
    ),
    z.union([text, z.array(text)]),
  ).describe(
    'The Standard Webhooks secret that signs each request, or the new and the old one while it is being replaced.',
  ),
};

export function oneOf<const Word extends string>(...words: [Word, ...Word[]]) {
  const word = z.enum(words, `Must be ${words.join(' or ')}.`);
  return writtenAs(z.string().toLowerCase().pipe(word), word);
}

/** `null` where the user wrote "off". */
export function orOff<Schema extends z.ZodType>(schema: Schema) {
  return writtenAs(
    z.preprocess((value) => (isOff(value) ? null : (value ?? '')), schema.nullable()),
    z.union([schema, z.literal(['off', false])]),
  );
}

/** One item may stand without its dash or brackets. */
export function listOf<Item extends z.ZodType>(item: Item) {
  return writtenAs(
    z.preprocess((value) => (value === null ? [] : [value].flat()), z.array(item)),
    z.union([z.array(item), item, z.null()]),
  );
}

/** As `listOf`, for items that hold no comma: `3h, 45m` without its brackets is two of them. */
export function wordsOf<Item extends z.ZodType>(item: Item) {
  return z.preprocess(
    (value) => (typeof value === 'string' ? value.split(/\s*,\s+|,(?!\d)/) : value),
    listOf(item),
  );
}

/** A mapping whose keys the user chooses. */
export function mapOf<Value extends z.ZodType>(key: z.ZodType<string>, value: Value, error: string) {
  return writtenAs(z.map(key, value, error), z.record(key, value));
}

/** A mapping that may be written as the value of its main key alone. */
export function orJust<Schema extends z.ZodType>(key: string, schema: Schema) {
  return writtenAs(
    z.preprocess((value) => (typeof value === 'string' ? new Map([[key, value]]) : value), schema),
    z.union([schema, text]),
  );
}

/** A mapping with these keys and no others. `nested` has keys that belong a level down, by their parent. */
export function section<Shape extends z.ZodRawShape>(shape: Shape, nested: Record<string, string[]> = {}) {
  const keys = Object.keys(shape);
  const error: z.core.$ZodErrorMap = (issue) => {
    if (issue.code === 'unrecognized_keys')
      return issue.keys.map((key) => explainUnknownKey(key, keys, nested)).join('\n');
    if (issue.input === undefined) return undefined;
    return `Must hold "key: value" lines, with a space after each colon. Its keys are ${keys.join(', ')}.`;
  };
  return z.preprocess(
    (value): unknown => (value instanceof Map ? Object.fromEntries(value) : value),
    z.strictObject(shape, { error }),
  );
}

function explainUnknownKey(key: string, keys: string[], nested: Record<string, string[]>): string {
  const parent = keys.find((candidate) => nested[candidate]?.includes(key));
  if (parent) return `"${key}" belongs under "${parent}". Move it there, and indent it.`;
  const known = keys.find((candidate) => new RegExp(String.raw`^${candidate}\s*[:：= ]`).test(key));
  if (known) return `Write a colon and a space after "${known}".`;
  // Not shown, as it is no key at all but a piece of a value, perhaps of a secret.
  if (!/^[\p{L}\d _.-]{1,30}$/u.test(key)) {
    return 'Has text where a key belongs. Inside { }, a comma ends a value: put a value that has one in quotes.';
  }
  const meant = suggest(key, keys);
  return `Unknown key ${quote(key)}. ${meant ? `Did you mean "${meant}"?` : `The keys here are ${keys.join(', ')}.`}`;
}

/** Words for the problems that no field words itself. */
export const explainIssue: z.core.$ZodErrorMap = ({ input }) => {
  if (input === undefined) return 'Is required. Add it.';
  if (input === null) return 'Has no value. Give it one.';
  return 'Must be a single value, not a list or a mapping.';
};
