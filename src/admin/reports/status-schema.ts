import { z } from 'zod';
import { WARNING_KINDS } from '../../firing/release-warnings';
import { FIRING_SOURCES } from '../../database/rule/source';
import { actSchema } from './story-schema';
import { verdictSchema } from './verdict-schema';

/** Counting in Postgres stops here, so that a report stays cheap when there is most to report. */
export const COUNT_LIMIT = 10_000;

const bounded = z.int().meta({ description: 'At most countLimit.' });
const timestamp = z.iso.datetime();

export const PROBLEM_CODES = [
  'database_read_only',
  'paused',
  'braked',
  'rule_paused',
  'overdue',
  'rule_unreadable',
  'rows_failed',
  'rows_blocked',
  'slow_then',
  'late_payment',
  'late_payment_unchecked',
  'release_no_lines',
  'release_no_stock_row',
  'release_below_zero',
  'release_fraction_lost',
  'broker_unreachable',
  'queue_missing',
  'no_consumer',
  'no_replica',
  'sweep_fires',
  'parked',
  'events_stuck',
  'webhook_failing',
  'webhook_failed',
  'webhook_removed',
  'database_shared',
  'vhost_shared',
  'rules_differ',
] as const;

const problem = z.object({
  code: z.enum(PROBLEM_CODES),
  subject: z.string().nullable().meta({ description: 'A rule, a queue or a webhook.' }),
  detail: z.string().nullable().meta({ description: 'The latest error, as it was given.' }),
  message: z.string().meta({ description: 'What it means, and the remedy.' }),
});

export const HELD_STATES = ['failed', 'blocked', 'skipped'] as const;

const rule = z.object({
  rule: z.string(),
  table: z.string(),
  level: verdictSchema.shape.level.meta({ description: 'How it is doing, apart from what stops all rules.' }),
  closes: z.boolean().meta({ description: 'It closes unpaid orders.' }),
  watchesLatePayment: z.boolean(),
  brake: z.object({ over: z.int(), perMs: z.int() }).nullable(),
  pause: z
    .object({ since: timestamp, reason: z.string().nullable(), byBrake: z.boolean() })
    .nullable()
    .meta({ description: 'Where it is paused by name.' }),
  error: z.string().nullable().meta({ description: 'Why its rows could not be read.' }),
  slowThen: z
    .string()
    .nullable()
    .meta({ description: 'The statement of "then" that was slow in the last 15 minutes.' }),
  overdue: bounded.nullable(),
  oldestOverdue: z.object({ id: z.string(), overdueMs: z.number() }).nullable(),
  failed: bounded,
  blocked: bounded,
  skipped: bounded,
  held: z
    .array(
      z.object({
        id: z.string(),
        state: z.enum(HELD_STATES),
        reason: z.string().nullable(),
        attempts: z.int(),
      }),
    )
    .meta({ description: 'A few rows in each state.' }),
});

const latePayments = z.object({
  rule: z.string(),
  count: bounded,
  ids: z.array(z.string()).meta({ description: 'The latest few.' }),
  error: z.string().nullable().meta({ description: 'Why some closed rows could not be checked.' }),
});

const releaseWarning = z.object({
  rule: z.string(),
  kind: z.enum(WARNING_KINDS),
  count: bounded,
  ids: z.array(z.string()).meta({ description: 'The latest few.' }),
});

const queue = z.object({
  name: z.string(),
  timeout: z.string().nullable().meta({ description: 'Of a wait queue.' }),
  messages: z.int().nullable().meta({ description: 'Ready messages; null where the queue is missing.' }),
  consumers: z.int().nullable(),
});

const broker = z.object({
  off: z.boolean().meta({ description: 'The settings say "broker: off", so there are no queues.' }),
  error: z.string().nullable().meta({ description: 'Why the queues could not be read.' }),
  queues: z.array(queue),
});

const undelivered = { pending: bounded, oldestPendingMs: z.number().nullable() };

const webhook = z.object({
  name: z.string(),
  configured: z.boolean(),
  ...undelivered,
  failed: bounded,
  reason: z.string().nullable(),
});

const minute = z.object({
  at: timestamp,
  firings: z.record(z.enum(FIRING_SOURCES), z.int()),
  medianLatenessMs: z.number().nullable(),
  p99LatenessMs: z.number().nullable(),
});

const lastHour = z.object({
  estimated: z.boolean().meta({ description: 'A busy minute was sampled, and not read whole.' }),
  totals: z.array(
    z.object({ rule: z.string(), source: z.string(), event: z.string().nullable(), count: z.int() }),
  ),
  minutes: z.array(minute),
});

export const statusSchema = z.object({
  onTime: z
    .boolean()
    .meta({ description: 'A replica runs, every rule can be read, none is behind, and none is paused.' }),
  verdict: verdictSchema,
  problems: z.array(problem),
  serverTime: timestamp,
  countLimit: z.int().meta({ description: 'A count of rows or events that equals this may be higher.' }),
  pausedSince: timestamp.nullable(),
  rules: z.array(rule),
  releaseWarnings: z.array(releaseWarning).meta({ description: 'Of the last 24 hours.' }),
  latePayments: z.array(latePayments).meta({
    description: 'For each rule with latePayment, the rows noticed in the last day that are still paid.',
  }),
  broker,
  parked: z.object({ inQueue: z.int().nullable(), inPostgres: bounded }),
  events: z.object({ ...undelivered, unrouted: bounded }),
  webhooks: z.array(webhook),
  lastHour,
  acts: z.array(actSchema).meta({ description: 'The latest few, newest first.' }),
});

/** What the dashboard needs besides, and only a running replica knows. */
export const replicaStatusSchema = statusSchema.extend({
  degraded: z.array(z.object({ part: z.string(), reason: z.string() })),
  mayAct: z.boolean().meta({ description: 'False for API_READ_TOKEN.' }),
  shop: z.boolean().meta({ description: 'The bundled shop is on.' }),
  queuesUrl: z
    .string()
    .nullable()
    .meta({ description: "With a queue's name, its page in the management UI." }),
});

export type Status = z.output<typeof statusSchema>;
export type ReplicaStatus = z.output<typeof replicaStatusSchema>;
export type StatusProblem = z.output<typeof problem>;
export type RuleStatus = z.output<typeof rule>;
export type LatePaymentStatus = z.output<typeof latePayments>;
export type BrokerStatus = z.output<typeof broker>;
export type WebhookStatus = z.output<typeof webhook>;
export type LastHour = z.output<typeof lastHour>;
export type Minute = z.output<typeof minute>;
export type ReleaseWarningStatus = z.output<typeof releaseWarning>;
