import { z } from 'zod';

const timestamp = z.iso.datetime();

/** What a list can be asked for. `stuck` is `failed`, `blocked` and `overdue` together. */
export const LIST_STATES = [
  'waiting',
  'fired',
  'stuck',
  'failed',
  'blocked',
  'overdue',
  'skipped',
  'postponed',
  'paid_after_close',
] as const;

export const rowData = z
  .record(z.string(), z.unknown())
  .nullable()
  .meta({ description: 'The rule\'s "data". A number that JSON would round is a string.' });

const row = z.object({
  id: z.string(),
  state: z.enum([
    'waiting',
    'overdue',
    'paused',
    'blocked',
    'failed',
    'skipped',
    'fired',
    'paid_after_close',
  ]),
  dueAt: timestamp.nullable(),
  firedAt: timestamp.nullable(),
  data: rowData,
  postponed: z.boolean().meta({ description: 'Someone has postponed it or, if it is skipped, exempted it.' }),
  cause: z
    .enum(['failed', 'locked', 'calling', 'still_open', 'asking', 'unconfirmed', 'skipped'])
    .nullable()
    .meta({ description: 'Why a due row has not fired, as /v1/explain names it.' }),
  reason: z.string().nullable().meta({ description: 'The latest error, or the reason for a postponement.' }),
  attempts: z.int(),
  retryAt: timestamp.nullable(),
  noticedAt: timestamp.nullable().meta({ description: 'When its late payment was noticed.' }),
});

export const rowListSchema = z.object({
  rows: z.array(row),
  next: z
    .string()
    .nullable()
    .meta({ description: 'The cursor of the next page. Only null ends the list: a page may be short.' }),
  serverTime: timestamp,
});

export type RowList = z.output<typeof rowListSchema>;
export type ListedRow = z.output<typeof row>;
export type ListState = (typeof LIST_STATES)[number];
