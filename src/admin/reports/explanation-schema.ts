import { z } from 'zod';
import { WARNING_KINDS } from '../../firing/release-warnings';
import { rowData } from './list-schema';
import { actSchema, storySchema } from './story-schema';

const timestamp = z.iso.datetime();

export const STANDING_CODES = [
  'waiting',
  'postponed',
  'exempt',
  'fired',
  'when_false',
  'no_deadline',
  'before_since',
  'overdue',
  'beyond_look_back',
  'paused',
  'locked',
  'calling',
  'still_open',
  'asking',
  'unconfirmed',
  'skipped',
  'failed',
  'unreadable',
] as const;

const standing = z.object({
  rule: z.string(),
  code: z.enum(STANDING_CODES),
  message: z.string().meta({ description: 'What the code means, and any remedy.' }),
  stuck: z.boolean().meta({ description: 'It should have fired by now, or cannot be judged.' }),
  dueAt: timestamp.nullable(),
  when: z.string().nullable(),
  whenHolds: z.boolean().nullable(),
  failure: z.object({ reason: z.string(), attempts: z.int(), retryAt: timestamp.nullable() }).nullable(),
  postponement: z.object({ until: timestamp.nullable(), reason: z.string().nullable() }).nullable(),
});

const lines = z.array(
  z.object({
    to: z.string(),
    lines: z.array(z.record(z.string(), z.union([z.string(), z.number(), z.null()]))),
  }),
);

const step = z.object({
  rule: z.string(),
  source: z.string(),
  firedAt: timestamp,
  latenessMs: z.number().nullable(),
  released: lines,
  unmatched: lines.meta({ description: 'Those lines that had no stock row, and so released nothing.' }),
  warnings: z
    .array(z.object({ kind: z.enum(WARNING_KINDS), lines }))
    .meta({ description: 'Why the stock may not be as expected.' }),
  event: z
    .object({
      id: z.string(),
      type: z.string(),
      relay: z.enum(['relayed', 'pending', 'unrouted', 'broker_off']),
      webhooks: z
        .array(
          z.object({
            name: z.string(),
            attempts: z.int(),
            reason: z.string().nullable(),
            retryAt: timestamp.nullable().meta({ description: 'null: it has failed.' }),
          }),
        )
        .meta({ description: 'Those that have not accepted it.' }),
    })
    .nullable(),
});

const table = z.object({
  table: z
    .string()
    .nullable()
    .meta({ description: 'null for the history of rules that have left the settings.' }),
  story: storySchema,
  values: z
    .record(z.string(), z.string().nullable())
    .meta({ description: 'The columns that its rules read.' }),
  data: rowData,
  rules: z.array(standing),
  history: z.array(step),
  acts: z.array(actSchema).meta({ description: 'Oldest first.' }),
});

export const explanationSchema = z.object({
  id: z.string(),
  serverTime: timestamp,
  order: z
    .object({
      status: z.enum(['pending', 'paid', 'closed', 'cancelled']),
      placedAt: timestamp,
      items: z.array(z.object({ sku: z.string(), quantity: z.int() })),
    })
    .nullable()
    .meta({ description: 'Where it is an order of the bundled shop.' }),
  tables: z.array(table).meta({ description: 'All that is known, for each table that has the id.' }),
  rules: z.array(standing).meta({ description: 'Each rule whose table has a row with this id.' }),
  history: z.array(step).meta({ description: 'The latest entries, oldest first.' }),
});

export type Explanation = z.output<typeof explanationSchema>;
export type Standing = z.output<typeof standing>;
export type Step = z.output<typeof step>;
export type TableEntry = z.output<typeof table>;
