import { brokerNames } from '../broker/names';
import type { Settings } from '../config/settings';
import { describeError, isUnavailable } from '../database/errors';
import { createGauges, type Gauges } from '../observe/gauges';
import type { Log } from '../observe/log';
import type { Installation } from '../admin/reports/installation';
import { inTime, shared } from '../admin/reports/pacing';
import { queueReader } from '../admin/reports/read-queues';
import { readClock, readOutstanding, type Outstanding } from '../admin/reports/read-status';
import { HELD_STATES, type BrokerStatus } from '../admin/reports/status-schema';
import type { BrokerWorkers } from '../workers/broker-workers';
import type { Workers } from '../workers/workers';

/** Together they stay under the ten seconds that Prometheus waits by default. */
const PING_TIMEOUT_MS = 2000;
const READ_TIMEOUT_MS = 6000;

/** The gauges of a replica that has not started, and so has no connection. */
export function scrapeUnstarted({ brokerOff }: Settings): Promise<string> {
  const gauges = createGauges();
  gauges.connectionUp.set({ to: 'postgres' }, 0);
  setBroker(gauges, brokerOff);
  return gauges.registry.metrics();
}

/** Reads the gauges when it is called, and at no other time. It answers whatever is down. */
export function createScraper(installation: Installation, workers: Workers, log: Log): () => Promise<string> {
  const ping = shared(() => readClock(installation.db));
  const outstanding = shared(() => readOutstanding(installation));
  const queues = queueReader(workers.broker?.links.consuming, installation.settings);
  const unread = (error: unknown): undefined => {
    if (!isUnavailable(error)) log.warn({ reason: describeError(error) }, 'could not read the gauges');
  };
  return async () => {
    const gauges = createGauges();
    const counting = queues();
    const clock = await inTime(ping(), PING_TIMEOUT_MS).catch(unread);
    const found = clock && (await inTime(outstanding(), READ_TIMEOUT_MS).catch(unread));
    gauges.connectionUp.set({ to: 'postgres' }, Number(clock !== undefined));
    setBroker(gauges, installation.settings.brokerOff, workers.broker);
    if (clock) gauges.paused.set(Number(clock.pausedSince !== null));
    if (found) setOutstanding(gauges, found);
    setQueues(gauges, await counting, brokerNames(installation.settings.namespace).parkedQueue);
    return gauges.registry.metrics();
  };
}

/** With `broker: off` these series are absent, so that no alert takes it for an outage. */
function setBroker(
  { brokerOff, connectionUp, consuming }: Gauges,
  off = false,
  broker?: BrokerWorkers,
): void {
  brokerOff.set(Number(off));
  if (off) return consuming.remove();
  const { consuming: consumer, publishing: publisher } = broker?.links ?? {};
  connectionUp.set({ to: 'rabbitmq_consumer' }, Number(consumer?.connected ?? false));
  // Under a memory or disk alarm it stays connected, and can publish nothing.
  connectionUp.set({ to: 'rabbitmq_publisher' }, Number(publisher !== undefined && !publisher.problem));
  consuming.set(Number(broker?.consumer.state === 'consuming' && broker.links.consuming.connected));
}

function setOutstanding(
  gauges: Gauges,
  { rules, latePayments, events, webhooks, parkedInPostgres }: Outstanding,
): void {
  for (const status of rules) {
    const { rule, pause, overdue, oldestOverdue } = status;
    gauges.rulePaused.set({ rule, by: 'person' }, Number(pause?.byBrake === false));
    gauges.rulePaused.set({ rule, by: 'brake' }, Number(pause?.byBrake === true));
    gauges.ruleUp.set({ rule }, Number(status.error === null));
    for (const state of HELD_STATES) gauges.held.set({ rule, state }, status[state]);
    if (overdue === null) continue;
    gauges.overdue.set({ rule }, overdue);
    gauges.oldestOverdue.set({ rule }, (oldestOverdue?.overdueMs ?? 0) / 1000);
  }
  for (const { rule, count } of latePayments) gauges.latePayments.set({ rule }, count);
  gauges.parked.set({ store: 'postgres' }, parkedInPostgres);
  const setUndelivered = (
    destination: string,
    oldestMs: number | null,
    counts: Record<string, number>,
  ): void => {
    gauges.oldestPending.set({ destination }, (oldestMs ?? 0) / 1000);
    for (const [state, count] of Object.entries(counts))
      gauges.undelivered.set({ destination, state }, count);
  };
  setUndelivered('rabbitmq', events.oldestPendingMs, { pending: events.pending, unrouted: events.unrouted });
  for (const { name, oldestPendingMs, pending, failed } of webhooks)
    setUndelivered(`webhook:${name}`, oldestPendingMs, { pending, failed });
}

function setQueues({ queued, parked }: Gauges, { queues }: BrokerStatus, parkedQueue: string): void {
  for (const { name, messages } of queues) {
    if (messages === null) continue;
    if (name === parkedQueue) parked.set({ store: 'queue' }, messages);
    else queued.set({ queue: name }, messages);
  }
}
