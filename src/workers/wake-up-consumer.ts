import { setTimeout as sleep } from 'node:timers/promises';
import type { Link } from '../broker/link';
import { CLOSE_QUEUE } from '../broker/names';
import { Subscription } from '../broker/subscription';
import { quote } from '../config/error';
import { LOOK_AHEAD_MS, WAKE_UP_BATCH } from '../config/tuning';
import type { Database } from '../database/database';
import { isPaused } from '../firing/pause';
import type { Metrics } from '../observe/metrics';
import type { Problems } from '../observe/problems';
import type { Rule } from '../rules/rule';
import type { RuleSet } from '../rules/rule-set';
import type { Forwarder } from './forwarder';
import { Loop } from './loop';
import { idsUnder, readWakeUps, type Received } from './read-wake-ups';
import { PausedError, type Checked, type RowChecker } from './row-checker';

const RESUBSCRIBE_MS = 500;

export interface ConsumerParts {
  link: Link;
  /** The link is up, and the topology has been declared on it once. */
  mayConsume(): boolean;
  db: Database;
  rules: RuleSet;
  /** In the order of the settings file. */
  checkers: Map<Rule, RowChecker>;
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
    const throttle = () =>
      void this.subscription?.narrow(pollers.some(({ busy, hasBacklog }) => busy && hasBacklog));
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
    const subscription = await Subscription.open(this.parts.link, CLOSE_QUEUE);
    this.subscription = subscription;
    this.state = 'consuming';
    this.hasStarted = true;
    this.parts.problems.report('closer', undefined);
    const inHand = new Set<Promise<void>>();
    const errors: unknown[] = [];
    while (!subscription.ended && !signal.aborted) {
      const { wakeUps, unreadable } = readWakeUps(await subscription.take(WAKE_UP_BATCH), this.parts.rules);
      for (const { delivery, reason } of unreadable)
        this.parts.forwarder.park(subscription, delivery, reason);
      const handled = this.handleBatch(subscription, wakeUps)
        .catch((error: unknown) => {
          errors.push(error);
          subscription.end();
        })
        .finally(() => inHand.delete(handled));
      inHand.add(handled);
    }
    this.state = errors[0] instanceof PausedError ? 'paused' : 'stopped';
    await Promise.all([...[...this.parts.checkers.values()].map((checker) => checker.stop()), ...inHand]);
    await this.parts.forwarder.settle();
    await subscription.close();
    if (this.state === 'stopped' && errors.length > 0) throw errors[0];
  }

  private async handleBatch(from: Subscription, wakeUps: Received[]): Promise<void> {
    const checked = await this.fireDue(wakeUps);
    // Last: a crash before this line redelivers the batch, and firing twice changes nothing.
    for (const wakeUp of wakeUps) this.settle(from, wakeUp, checked);
  }

  /** The rules go in order, but one that is slow is not waited for. */
  private async fireDue(wakeUps: Received[]): Promise<Map<Rule, Checked>> {
    const checks: Promise<[Rule, Checked]>[] = [];
    let earlier: Promise<unknown> | undefined;
    for (const [rule, checker] of this.parts.checkers) {
      const ids = idsUnder(rule, wakeUps);
      if (ids.length === 0) continue;
      checker.poller.countWakeUps(ids.length);
      const shared = earlier && wakeUps.some((wakeUp) => wakeUp.ids.size > 1 && wakeUp.ids.has(rule));
      const turn = shared ? Promise.race([earlier, sleep(LOOK_AHEAD_MS)]) : Promise.resolve();
      const check = turn.then(async (): Promise<[Rule, Checked]> => [rule, await checker.check(ids)]);
      checks.push(check);
      earlier = check;
    }
    return new Map(await Promise.all(checks));
  }

  /** If the row has a deadline left, one new message goes out, timed for the earliest. */
  private settle(from: Subscription, received: Received, byRule: Map<Rule, Checked>): void {
    const { forwarder, metrics } = this.parts;
    let lookAtMs: number | undefined;
    let refusal: string | undefined;
    let missingMeansDeleted = false;
    for (const [rule, id] of received.ids) {
      const checked = byRule.get(rule);
      // One rule's change can make the row eligible for another, as opening an auction does for ending it.
      const next = received.ids.size > 1 && checked?.fired.has(id) ? 0 : checked?.nextLookMs.get(id);
      if (next !== undefined) lookAtMs = Math.min(lookAtMs ?? next, next);
      refusal ??= checked?.refused.get(id);
      missingMeansDeleted ||= rule.definition.preset?.missingMeansDeleted ?? false;
    }
    if (lookAtMs === undefined && refusal !== undefined)
      return forwarder.park(
        from,
        received.delivery,
        `Postgres refuses the id ${quote(received.wakeUp.id)}: ${refusal}`,
      );
    if (lookAtMs === undefined && !missingMeansDeleted) return forwarder.retryNotFound(from, received);
    if (lookAtMs !== undefined && lookAtMs !== Infinity) return forwarder.waitAgain(from, received, lookAtMs);
    from.acknowledge(received.delivery);
    metrics.wakeUps.inc({ outcome: lookAtMs === undefined ? 'deleted' : 'done' });
  }
}
