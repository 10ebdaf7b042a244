import { collectDefaultMetrics, Counter, Histogram, Registry } from 'prom-client';

export type Metrics = ReturnType<typeof createMetrics>;

export function createMetrics({ ofProcess = false } = {}) {
  const registry = new Registry();
  const registers = [registry];
  if (ofProcess) collectDefaultMetrics({ register: registry });
  return {
    registry,
    firings: new Counter({
      name: 'order_timeout_firings_total',
      help: 'Rows for which a rule fired, by what made it fire.',
      labelNames: ['rule', 'source'],
      registers,
    }),
    lateness: new Histogram({
      name: 'order_timeout_lateness_seconds',
      help: 'Time from the deadline to the firing.',
      labelNames: ['rule'],
      buckets: [0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300],
      registers,
    }),
    thenDuration: new Histogram({
      name: 'order_timeout_then_seconds',
      help: 'How long a statement of "then" took for one batch, by its index.',
      labelNames: ['rule', 'statement'],
      buckets: [0.005, 0.025, 0.1, 0.25, 1, 5],
      registers,
    }),
    callDuration: new Histogram({
      name: 'order_timeout_call_seconds',
      help: 'How long a call, a handler or a question to "confirm" took, by its answer: ok or failed.',
      labelNames: ['rule', 'answer'],
      buckets: [0.025, 0.1, 0.25, 1, 5, 15],
      registers,
    }),
    releaseWarnings: new Counter({
      name: 'order_timeout_release_warnings_total',
      help: 'Firings that may have left stock wrong, by kind: no_lines, no_stock_row, below_zero or fraction_lost.',
      labelNames: ['rule', 'kind'],
      registers,
    }),
    wakeUps: new Counter({
      name: 'order_timeout_wake_ups_total',
      help: 'Messages taken from the close queue, by outcome: done, waits_again, not_found, deleted or parked.',
      labelNames: ['outcome'],
      registers,
    }),
    unpublished: new Counter({
      name: 'order_timeout_unpublished_wake_ups_total',
      help: "The service's own wake-ups that RabbitMQ never confirmed, and that are left to the sweep.",
      registers,
    }),
  };
}
