import { z } from 'zod';
import type { BrakeSettings } from './settings';
import { positiveDuration, section } from './settings-fields';

export const MAX_BRAKE_ROWS = 1_000_000_000;

const REMEDY = `Must be a whole number of rows from 1 to ${MAX_BRAKE_ROWS}, such as 5000.`;

const rows = z
  .string()
  .regex(/^(\d+|\d{1,3}([_,]\d{3})+)$/, REMEDY)
  .transform((digits) => Number(digits.replace(/\D/g, '')))
  .pipe(z.number().min(1, REMEDY).max(MAX_BRAKE_ROWS, REMEDY));

export const brake: z.ZodType<BrakeSettings> = section({
  over: rows.describe('The most rows that may fire within "per", on all replicas together.'),
  per: positiveDuration.describe('The stretch of time, such as 10m.'),
})
  .transform(({ over, per }) => ({ over, perMs: per }))
  .describe('The rule pauses itself rather than fire for more rows than this.');
