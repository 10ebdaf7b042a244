import { Gauge, Registry } from 'prom-client';

/** Made afresh for each scrape, so that a figure that could not be read is absent, and never stale. */
export function createGauges() {
  const registry = new Registry();
  const gauge = <Label extends string>(name: string, help: string, ...labelNames: Label[]) =>
    new Gauge({ name: `order_timeout_${name}`, help, labelNames, registers: [registry] });
  const paused = gauge('paused', 'Whether firing is paused.');
  paused.remove();
  return {
    registry,
    connectionUp: gauge('connection_up', 'Whether this replica can use the connection.', 'to'),
    consuming: gauge('consuming', 'Whether this replica consumes the close queue.'),
    brokerOff: gauge('broker_off', 'Whether this replica runs without RabbitMQ, by its settings.'),
    paused,
    rulePaused: gauge(
      'rule_paused',
      'Whether the rule is paused by name, by a person or by its brake.',
      'rule',
      'by',
    ),
    ruleUp: gauge('rule_up', 'Whether the rule can read its table.', 'rule'),
    oldestOverdue: gauge('oldest_overdue_seconds', 'How late the most overdue row is; 0 with none.', 'rule'),
    overdue: gauge('overdue_rows', 'Rows that are due and have not fired.', 'rule'),
    held: gauge('held_rows', 'Due rows that are failed, blocked or skipped.', 'rule', 'state'),
    latePayments: gauge(
      'late_payments',
      'Rows found paid after their close in the last day, and still paid.',
      'rule',
    ),
    queued: gauge('queue_messages', 'Messages that are ready in a queue.', 'queue'),
    parked: gauge('parked_messages', 'Parked messages, in the queue or in the database.', 'store'),
    undelivered: gauge(
      'undelivered_events',
      'Events that are pending, failed or unrouted.',
      'destination',
      'state',
    ),
    oldestPending: gauge(
      'oldest_pending_event_seconds',
      'The age of the oldest pending event; 0 with none.',
      'destination',
    ),
  };
}

export type Gauges = ReturnType<typeof createGauges>;
