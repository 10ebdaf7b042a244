import { setTimeout as sleep } from 'node:timers/promises';
import type { Link } from '../broker/link';
import { Subscription } from '../broker/subscription';
import { LOOK_AHEAD_MS, ROWS_IN_HAND, WAKE_UP_BATCH } from '../config/tuning';
import type { Database } from '../database/database';
import { isPaused } from '../firing/pause';
import type { RowTraces } from '../firing/row-traces';
import type { Metrics } from '../observe/metrics';
import type { Problems } from '../observe/problems';
import type { Rule } from '../database/rule/rule';
import type { RuleSet } from '../rules/rule-set';
import type { Forwarder } from './forwarder';
import { Loop } from './loop';
import { idsUnder, readWakeUps, type NamedRow, type WakeUps } from './read-wake-ups';
import { PausedError, type Checked, type RowChecker } from './row-checker';
import { settleList, settleSingle } from './settle-wake-ups';
import { endTraces, noteTraces } from './trace-wake-ups';

const RESUBSCRIBE_MS = 500;

export interface ConsumerParts {
  link: Link;
  /** The link is up, and the topology has been declared on it once. */
  mayConsume(): boolean;
  db: Database;
  rules: RuleSet;
  /** In the order of the settings file. */
  checkers: Map<Rule, RowChecker>;
  traces: RowTraces;
  forwarder: Forwarder;
  metrics: Metrics;
  problems: Problems;
}

/**
 * The consumer of the close queue. While Postgres is down or firing is paused it does not consume at all, so
 * messages wait in the queue instead of using up their delivery limit.
 */
export class WakeUpConsumer {
  /** `paused` is by request, and `stopped` by a fault. */
  state: 'consuming' | 'paused' | 'stopped' = 'stopped';
  /** It has consumed, or found firing paused, at least once. */
  hasStarted = false;
  private subscription: Subscription | undefined;
  private readonly loop: Loop;

  constructor(private readonly parts: ConsumerParts) {
    const pollers = [...parts.checkers.values()].map(({ poller }) => poller);
    this.loop = new Loop('closer', RESUBSCRIBE_MS, parts.problems, async (signal) => {
      const wasPaused = this.state === 'paused';
      if (!parts.mayConsume()) return false;
      if (await isPaused(parts.db)) {
        this.state = 'paused';
        this.hasStarted = true;
        return false;
      }
      if (wasPaused) for (const poller of pollers) poller.nudge();
      await this.consume(signal);
      return false;
    });
    const throttle = () => void this.subscription?.narrow(pollers.some(({ hasBacklog }) => hasBacklog));
    for (const poller of pollers) poller.on('backlog', throttle);
  }

  /** Subscribes sooner, where it is waiting to. */
  nudge(): void {
    this.loop.nudge();
  }

  /** Finishes the batches in hand. The broker requeues the rest. */
  async stop(): Promise<void> {
    const stopped = this.loop.stop();
    this.subscription?.end();
    await stopped;
  }

  private async consume(signal: AbortSignal): Promise<void> {
    this.state = 'stopped';
    const subscription = await Subscription.open(this.parts.link, this.parts.link.names.closeQueue);
    this.subscription = subscription;
    this.state = 'consuming';
    this.hasStarted = true;
    this.parts.problems.report('closer', undefined);
    const inHand = new Set<Promise<void>>();
    const errors: unknown[] = [];
    let rowsInHand = 0;
    const isOpen = (): boolean => !subscription.ended && !signal.aborted;
    while (isOpen()) {
      for (const batch of readWakeUps(await subscription.take(WAKE_UP_BATCH), this.parts.rules)) {
        rowsInHand += batch.rows.length;
        const handled = this.handleBatch(subscription, batch)
          .catch((error: unknown) => {
            errors.push(error);
            subscription.end();
          })
          .finally(() => {
            inHand.delete(handled);
            rowsInHand -= batch.rows.length;
          });
        inHand.add(handled);
        // The prefetch window counts messages, and each may name a thousand rows.
        while (rowsInHand >= ROWS_IN_HAND && isOpen()) await Promise.race(inHand);
        if (!isOpen()) break;
      }
    }
    this.state = errors[0] instanceof PausedError ? 'paused' : 'stopped';
    await Promise.all([...[...this.parts.checkers.values()].map((checker) => checker.stop()), ...inHand]);
    await this.parts.forwarder.settle();
    await subscription.close();
    if (this.state === 'stopped' && errors.length > 0) throw errors[0];
  }

  private async handleBatch(from: Subscription, batch: WakeUps): Promise<void> {
    const { singles, lists, unreadable, rows } = batch;
    const { forwarder, metrics, traces } = this.parts;
    const traced = noteTraces(traces, batch);
    for (const { delivery, reason } of unreadable) forwarder.park(from, delivery, reason);
    const settling = { from, forwarder, metrics, checked: await this.fireDue(rows) };
    // Last: a crash before this line redelivers the batch, and firing twice changes nothing.
    for (const single of singles) settleSingle(settling, single);
    for (const list of lists) settleList(settling, list);
    if (traced.length > 0) await endTraces(this.parts, traced, settling.checked);
  }

  /** The rules go in order, but one that is slow is not waited for. */
  private async fireDue(rows: NamedRow[]): Promise<Map<Rule, Checked>> {
    const checks: Promise<[Rule, Checked]>[] = [];
    let earlier: Promise<unknown> | undefined;
    for (const [rule, checker] of this.parts.checkers) {
      const ids = idsUnder(rule, rows);
      if (ids.length === 0) continue;
      checker.poller.countWakeUps(ids.length);
      const shared = earlier && rows.some((row) => row.ids.size > 1 && row.ids.has(rule));
      const turn = shared ? Promise.race([earlier, sleep(LOOK_AHEAD_MS)]) : Promise.resolve();
      const check = turn.then(async (): Promise<[Rule, Checked]> => [rule, await checker.check(ids)]);
      checks.push(check);
      earlier = check;
    }
    return new Map(await Promise.all(checks));
  }
}
