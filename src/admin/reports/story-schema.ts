import { z } from 'zod';
import { ACT_KINDS, ACT_VIAS } from '../acts/act';

const timestamp = z.iso.datetime();

export const STORY_CODES = [
  'waiting',
  'postponed',
  'exempt',
  'paused',
  'overdue',
  'paid',
  'cancelled',
  'closed',
  'closed_early',
  'paid_after_close',
  'left_alone',
  'no_deadline',
  'unreadable',
] as const;

export const storySchema = z.object({
  code: z.enum(STORY_CODES),
  rule: z.string().nullable().meta({ description: 'The rule that decides what becomes of the row.' }),
  unpaid: z.boolean().meta({ description: 'The rule closes unpaid orders. Any other is only said to fire.' }),
  dueAt: timestamp.nullable(),
  firedAt: timestamp.nullable(),
  paidAt: timestamp.nullable().meta({ description: 'Where the row says when it was paid.' }),
  because: z
    .record(z.string(), z.string().nullable())
    .meta({ description: 'For left_alone, the columns that "when" reads, with their values.' }),
  message: z.string().meta({ description: 'A sentence that support can read to a buyer.' }),
});

export const actSchema = z.object({
  kind: z.enum(ACT_KINDS),
  rule: z.string().nullable(),
  id: z.string().nullable().meta({ description: 'The row that it was done to.' }),
  via: z.enum(ACT_VIAS),
  at: timestamp,
  reason: z.string().nullable(),
  until: timestamp.nullable().meta({ description: 'The deadline that a postponement gave.' }),
});

export type Story = z.output<typeof storySchema>;
export type ActEntry = z.output<typeof actSchema>;
