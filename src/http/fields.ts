import { z } from 'zod';
import { MAX_ID_LENGTH } from '../broker/message/read-id';
import { formatDuration, MAX_DEADLINE_MS } from '../config/duration';
import { time } from '../config/fields';
import type { GivenDeadline } from '../presets/schedule';

const ID_REMEDY = `Must be a string of 1 to ${MAX_ID_LENGTH} characters, such as "A-1001".`;

export const id = z
  .string(ID_REMEDY)
  .min(1, ID_REMEDY)
  .max(MAX_ID_LENGTH, ID_REMEDY)
  .refine(
    (text) => !/[\p{Cc}\p{Cs}]/u.test(text),
    'Must not hold a control character or half a surrogate pair.',
  )
  .refine((text) => text === text.trim(), 'Must not begin or end with white space.');

export const deadlineTime = time.refine(
  (at) => at.getTime() >= 0 && at.getTime() <= Date.now() + MAX_DEADLINE_MS,
  `Must be between 1970 and ${formatDuration(MAX_DEADLINE_MS)} from now.`,
);

export function wholeNumber(min: number, max: number) {
  const remedy = `Must be a whole number from ${min} to ${max}.`;
  return z.int(remedy).min(min, remedy).max(max, remedy);
}

/** A misspelt field is refused: ignoring `timout` would give the order the wrong deadline. */
export function body<Shape extends z.ZodRawShape>(shape: Shape) {
  const fields = Object.keys(shape).join(', ');
  return z.strictObject(shape, {
    error: (issue) =>
      issue.code === 'unrecognized_keys'
        ? `The fields are ${fields}. Remove or correct ${issue.keys.map((key) => JSON.stringify(key)).join(', ')}.`
        : `Must be a JSON object with ${fields}.`,
  });
}

/** `null` counts as absent, because many clients send it for a field that was never set. */
export function givenDeadline(
  delayMs: number | null | undefined,
  at: Date | null | undefined,
): GivenDeadline | undefined {
  if (at) return { at };
  return typeof delayMs === 'number' ? { delayMs } : undefined;
}

export const timestamp = z.iso.datetime();

export const countdown = {
  remainingMs: z
    .int()
    .nullable()
    .meta({ description: 'Time left by the server: 0 once it is over, null with no deadline.' }),
  serverTime: timestamp,
};

export function countdownOf(dueAtMs: number | null, nowMs: number, running: boolean) {
  const leftMs =
    dueAtMs === null ? null : Math.min(Math.max(Math.floor(dueAtMs - nowMs), 0), Number.MAX_SAFE_INTEGER);
  return { remainingMs: running ? leftMs : 0, serverTime: new Date(nowMs).toISOString() };
}
