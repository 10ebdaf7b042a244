import { z } from 'zod';

/** From the worst to the best. The first that applies is the verdict. */
export const VERDICT_CODES = [
  'database_unavailable',
  'not_started',
  'database_read_only',
  'no_replica',
  'broker_down',
  'rule_unreadable',
  'braked',
  'paused',
  'late',
  'rule_paused',
  'rows_stuck',
  'sweep_only',
  'slow',
  'attention',
  'on_time',
] as const;

export const verdictSchema = z.object({
  level: z.enum(['good', 'warn', 'bad']),
  code: z.enum(VERDICT_CODES),
  rules: z
    .array(z.string())
    .meta({ description: 'The rules that it is about. Empty where it is about all.' }),
  message: z.string().meta({ description: 'The headline.' }),
  advice: z.string().nullable().meta({ description: 'What it means for orders, and what to do.' }),
});

export type Verdict = z.output<typeof verdictSchema>;
