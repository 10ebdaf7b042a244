import type { Conflict } from './find-conflicts';
import type {
  LastHour,
  LatePaymentStatus,
  ReleaseWarningStatus,
  RuleStatus,
  Status,
  StatusProblem,
  WebhookStatus,
} from './status-schema';
import { LATE_MS, type Vitals } from './verdict';

const STUCK_EVENT_MS = 60_000;
const LEFT_FOR_BROKER =
  'They were stored before "broker: off", and only a replica with the broker on can send them.';
const SWEEP = { minutes: 10, leastFirings: 5, greatestShare: 0.1 };

type Code = Exclude<StatusProblem['code'], Conflict['code']>;

const MESSAGES: Record<Code, string> = {
  database_read_only:
    'The database takes no writes. Point DATABASE_URL at the primary, or wait for the failover to end.',
  paused: 'Firing is paused. End that with "order-timeout resume".',
  braked:
    'Its brake has paused the rule. See what is waiting with "order-timeout list", then "order-timeout resume --rule NAME".',
  rule_paused: 'The rule is paused. End that with "order-timeout resume --rule NAME".',
  overdue: `A row is more than ${LATE_MS / 1000} s overdue. "order-timeout explain ID" says why.`,
  rule_unreadable: 'The rule cannot read its table. "order-timeout doctor" checks it.',
  rows_failed:
    'Rows have failed, and are retried with back-off. Mend the cause, then "order-timeout retry rows".',
  rows_blocked:
    'Rows wait for a lock, for the confirm endpoint, or for a call to close them. They are retried by themselves.',
  late_payment: 'Orders were paid after they had been closed. Refund each, or reserve its stock again.',
  late_payment_unchecked:
    'Some closed rows cannot be checked for a late payment. Mend "latePayment.when", or the row.',
  slow_then:
    'A statement of "then" is slow, and payments or checkouts wait for its locks. Add the index that it needs.',
  release_no_lines:
    'In the last 24 hours, rows fired that had no lines, so nothing was released. Check "order" and "where" of the release.',
  release_no_stock_row:
    'In the last 24 hours, lines matched no stock row, and released nothing. Check "match"; "order-timeout explain ID" lists them.',
  release_below_zero:
    'In the last 24 hours, releases found less reserved than they gave back. Check those counts; "order-timeout explain ID" lists them.',
  release_fraction_lost:
    'In the last 24 hours, a stock column rounded released quantities. Make it numeric, and correct the counts.',
  broker_unreachable:
    'RabbitMQ does not answer, so no wake-up arrives and no event leaves. Check it and AMQP_URL.',
  queue_missing: 'The queue is missing. A running service with these settings declares it again.',
  no_consumer: 'No replica is consuming wake-ups. Start one, or see its /readyz.',
  no_replica: 'No replica is running, so nothing fires the rules. Start one.',
  sweep_fires: `The sweep is doing the queue's job. Check that each order is published, and run "order-timeout doctor".`,
  parked: 'Messages are parked. "order-timeout parked list" says why.',
  events_stuck:
    'Events have waited for RabbitMQ for over a minute. Check its alarms, and the queues bound for events.',
  webhook_failing: 'The webhook has left events waiting for over a minute. They are retried by themselves.',
  webhook_failed: 'Deliveries have failed for good. Mend the endpoint, then "order-timeout retry webhooks".',
  webhook_removed:
    'Events wait for a webhook that is no longer in the settings. Put it back, or delete them.',
};

type Facts = Omit<Status, 'onTime' | 'verdict' | 'problems' | 'countLimit'>;

function problem(code: Code, subject?: string, detail?: string | null): StatusProblem {
  return { code, subject: subject ?? null, detail: detail ?? null, message: MESSAGES[code] };
}

/** What keeps orders open comes first. */
export function findProblems(facts: Facts, closeQueue: string, vitals: Vitals): StatusProblem[] {
  const { pausedSince, rules, broker, parked, events, webhooks, lastHour } = facts;
  return [
    vitals.readOnly && problem('database_read_only'),
    pausedSince !== null && problem('paused'),
    ...rules.flatMap(ofRule),
    ...facts.latePayments.flatMap(ofLatePayments),
    ...facts.releaseWarnings.map(ofReleases),
    (broker.off || pausedSince !== null) && !vitals.replicaRuns && problem('no_replica'),
    ...ofBroker(facts, closeQueue),
    !broker.off && sweepFires(lastHour) && problem('sweep_fires'),
    (parked.inQueue ?? 0) + parked.inPostgres > 0 && problem('parked'),
    (events.oldestPendingMs ?? 0) > STUCK_EVENT_MS &&
      problem('events_stuck', undefined, broker.off ? LEFT_FOR_BROKER : null),
    ...webhooks.flatMap(ofWebhook),
  ].filter((found) => found !== false);
}

function ofRule({
  rule,
  error,
  pause,
  oldestOverdue,
  slowThen,
  failed,
  blocked,
  held,
}: RuleStatus): (StatusProblem | false)[] {
  const reason = (wanted: string) => held.find(({ state }) => state === wanted)?.reason;
  return [
    error !== null && problem('rule_unreadable', rule, error),
    pause !== null && problem(pause.byBrake ? 'braked' : 'rule_paused', rule, pause.reason),
    pause === null && (oldestOverdue?.overdueMs ?? 0) > LATE_MS && problem('overdue', rule),
    failed > 0 && problem('rows_failed', rule, reason('failed')),
    blocked > 0 && problem('rows_blocked', rule, reason('blocked')),
    slowThen !== null && problem('slow_then', rule, slowThen),
  ];
}

function ofLatePayments({ rule, count, ids, error }: LatePaymentStatus): (StatusProblem | false)[] {
  const more = count > ids.length ? `, … (${count})` : '';
  return [
    count > 0 && problem('late_payment', rule, ids.join(', ') + more),
    error !== null && problem('late_payment_unchecked', rule, error),
  ];
}

function ofReleases({ rule, kind, count, ids }: ReleaseWarningStatus): StatusProblem {
  return problem(`release_${kind}`, rule, ids.join(', ') + (count > ids.length ? `, … (${count})` : ''));
}

function ofBroker(
  { broker: { off, error, queues }, pausedSince }: Facts,
  closeQueue: string,
): (StatusProblem | false)[] {
  if (off) return [];
  if (error !== null) return [problem('broker_unreachable', undefined, error)];
  const missing = queues.filter(({ messages }) => messages === null).map(({ name }) => name);
  const unconsumed = !queues.find(({ name }) => name === closeQueue)?.consumers;
  return [
    missing.length > 0 && problem('queue_missing', missing.join(', ')),
    unconsumed && pausedSince === null && problem('no_consumer', closeQueue),
  ];
}

function ofWebhook(webhook: WebhookStatus): (StatusProblem | false)[] {
  const { name, configured, oldestPendingMs, failed, reason } = webhook;
  if (!configured) return [problem('webhook_removed', name, reason)];
  return [
    (oldestPendingMs ?? 0) > STUCK_EVENT_MS && problem('webhook_failing', name, reason),
    failed > 0 && problem('webhook_failed', name, reason),
  ];
}

function sweepFires({ minutes }: LastHour): boolean {
  const recent = minutes.slice(-SWEEP.minutes).map(({ firings }) => firings);
  const swept = recent.reduce((sum, { sweep }) => sum + sweep, 0);
  const all = recent.flatMap((firings) => Object.values(firings)).reduce((sum, count) => sum + count, 0);
  return swept >= SWEEP.leastFirings && swept > all * SWEEP.greatestShare;
}
