import { z } from 'zod';
import { formatDuration, MAX_DEADLINE_MS, parseDuration } from './duration';
import { ConfigError } from './error';
import { parseTime } from './time';

const MAX_ROUTING_KEY_BYTES = 255;

/** Makes a zod transform of a reader that throws ConfigError. */
export function readWith<T>(read: (text: string) => T) {
  return (text: string, context: z.RefinementCtx): T => {
    try {
      return read(text);
    } catch (error) {
      if (!(error instanceof ConfigError)) throw error;
      context.addIssue({ code: 'custom', message: error.message });
      return z.NEVER;
    }
  };
}

function textLike(example: string) {
  return z.string({
    error: ({ input }) => (input === undefined ? undefined : `Must be text such as "${example}".`),
  });
}

export const duration = textLike('30m')
  .meta({ description: 'A number and a unit: 500ms, 90s, 30m, 1h30m, 7d or PT30M.', examples: ['30m'] })
  .transform(readWith(parseDuration))
  .refine((ms) => ms <= MAX_DEADLINE_MS, `Must be at most ${formatDuration(MAX_DEADLINE_MS)}.`);

export const time = textLike('2026-12-01T00:00:00Z')
  .meta({ description: 'An ISO 8601 time with an offset.', examples: ['2026-12-01T00:00:00Z'] })
  .transform(readWith(parseTime));

export const eventType = textLike('order.closed')
  .refine(
    (type) => /^[^\s*#\p{C}]+$/u.test(type),
    'Must be one exact event type such as order.closed, with no spaces and no wildcard (* or #).',
  )
  .refine(
    (type) => Buffer.byteLength(type) <= MAX_ROUTING_KEY_BYTES,
    `Must be at most ${MAX_ROUTING_KEY_BYTES} bytes, as it is the routing key.`,
  )
  .meta({ description: 'The type of an event, and its routing key.', examples: ['order.closed'] });

/** Has no dots, which keeps it apart from built-in rules such as `shop.close`. */
export const ruleName = textLike('close-unpaid').regex(
  /^[\p{L}\p{N}\p{M}_-]{1,100}$/u,
  "A rule's name is 1 to 100 letters, digits, - and _, such as close-unpaid.",
);
