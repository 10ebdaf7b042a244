import { z } from 'zod';
import { MAX_ID_LENGTH } from '../message/read-id';
import type { Id } from '../wake-up';
import { duration, ruleName } from '../../config/fields';
import { namespace } from '../../config/namespace';

const amqpUrl = z.url({
  protocol: /^amqps?$/,
  error: 'give an AMQP URL, such as amqp://user:password@host/vhost',
});

const publisherOptions = z.strictObject({
  url: z.preprocess(
    (url) => (typeof url === 'string' ? url.split(',').map((part) => part.trim()) : url),
    z.array(amqpUrl, 'give an AMQP URL, or an array of them').min(1),
  ),
  namespace: namespace.optional(),
  confirmTimeoutMs: z.int32().positive().default(10_000),
  maxPending: z.int().positive().default(10_000),
});

/** The most that an index can have. */
const MAX_KEY_COLUMNS = 32;
const ID_REMEDY = `give a string of 1 to ${MAX_ID_LENGTH} characters, a bigint, or a whole number below 2^53`;
const value = z.union(
  [z.string().min(1, ID_REMEDY).max(MAX_ID_LENGTH, ID_REMEDY), z.bigint(), z.int(ID_REMEDY)],
  ID_REMEDY,
);
const oneColumn = value.transform(String);
const severalColumns = z
  .array(oneColumn)
  .min(1, "give a value for each of the key's columns")
  .max(MAX_KEY_COLUMNS);
const scheduleOptions = z.strictObject({ timeout: duration.optional(), rule: ruleName.optional() });

export function readPublisherOptions(options: unknown): z.output<typeof publisherOptions> {
  return read('options', publisherOptions, options);
}

export function readScheduleOptions(options: unknown): z.output<typeof scheduleOptions> {
  return read('options', scheduleOptions, options);
}

export function readOrderId(id: unknown, name = 'orderId'): Id {
  if (!Array.isArray(id)) return read(name, oneColumn, id);
  const parts = read(name, severalColumns, id);
  return parts.length === 1 ? parts.join() : parts;
}

export function readOrderIds(ids: unknown): Id[] {
  // Not a string, which is iterable too.
  if (typeof ids !== 'object' || ids === null || !(Symbol.iterator in ids)) {
    throw new TypeError('orderIds: give an array of ids');
  }
  return Array.from(ids as Iterable<unknown>, (id, index) => readOrderId(id, `orderIds.${index}`));
}

function read<T>(name: string, schema: z.ZodType<T>, value: unknown): T {
  const result = schema.safeParse(value);
  if (result.success) return result.data;
  const causes = result.error.issues.map(({ path, message }) => `${[name, ...path].join('.')}: ${message}`);
  throw new TypeError(causes.join('\n'));
}
