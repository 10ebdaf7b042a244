import { z } from 'zod';
import { MAX_ID_LENGTH } from '../read-message';
import { duration, ruleName } from '../../config/fields';

const amqpUrl = z.url({
  protocol: /^amqps?$/,
  error: 'give an AMQP URL, such as amqp://user:password@host/vhost',
});

const publisherOptions = z.strictObject({
  url: z.preprocess(
    (url) => (typeof url === 'string' ? url.split(',').map((part) => part.trim()) : url),
    z.array(amqpUrl, 'give an AMQP URL, or an array of them').min(1),
  ),
  confirmTimeoutMs: z.int32().positive().default(10_000),
  maxPending: z.int().positive().default(10_000),
});

const ID_REMEDY = `give a string of 1 to ${MAX_ID_LENGTH} characters, a bigint, or a whole number below 2^53`;
const orderId = z.union(
  [z.string().min(1, ID_REMEDY).max(MAX_ID_LENGTH, ID_REMEDY), z.bigint(), z.int(ID_REMEDY)],
  ID_REMEDY,
);
const scheduleOptions = z.strictObject({ timeout: duration.optional(), rule: ruleName.optional() });

export function readPublisherOptions(options: unknown): z.output<typeof publisherOptions> {
  return read('options', publisherOptions, options);
}

export function readSchedule(
  id: unknown,
  options: unknown,
): { id: string } & z.output<typeof scheduleOptions> {
  return { id: String(read('orderId', orderId, id)), ...read('options', scheduleOptions, options) };
}

function read<T>(name: string, schema: z.ZodType<T>, value: unknown): T {
  const result = schema.safeParse(value);
  if (result.success) return result.data;
  const causes = result.error.issues.map(({ path, message }) => `${[name, ...path].join('.')}: ${message}`);
  throw new TypeError(causes.join('\n'));
}
