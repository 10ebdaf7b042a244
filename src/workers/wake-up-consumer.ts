import type { Link } from '../broker/link';
import { CLOSE_QUEUE } from '../broker/names';
import { Subscription } from '../broker/subscription';
import type { Metrics } from '../observe/metrics';
import { isPaused } from '../firing/pause';
import type { Rule } from '../rules/rule';
import type { RuleSet } from '../rules/rule-set';
import type { Drainer } from './drainer';
import type { Forwarder } from './forwarder';
import { takeWakeUps } from './intake';
import type { Lookout } from './lookout';
import { Loop } from './loop';
import { idsUnder, type Visit, type WakeUps } from './read-wake-ups';
import { PausedError, visitRows, type Sightings, type Visitor } from './visit-rows';

const RESUBSCRIBE_MS = 500;

export interface WakeUpConsumerParts extends Visitor {
  link: Link;
  /** The link is up, and the topology has been declared on it once. */
  mayConsume(): boolean;
  rules: RuleSet;
  forwarder: Forwarder;
  /** Absent where `drain` is off. */
  drainer?: Drainer;
  /** Empty where `drain` is off. */
  lookouts: Map<Rule, Lookout>;
  metrics: Metrics;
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

  constructor(private readonly parts: WakeUpConsumerParts) {
    this.loop = new Loop('closer', RESUBSCRIBE_MS, parts.problems, async (signal) => {
      const wasPaused = this.state === 'paused';
      if (!parts.mayConsume()) return false;
      if (await isPaused(parts.engine.db)) {
        this.state = 'paused';
        this.hasStarted = true;
        return false;
      }
      if (wasPaused) for (const lookout of parts.lookouts.values()) lookout.notice([]);
      await this.consume(signal);
      return false;
    });
    parts.drainer?.on('backlog', (underWay) => void this.subscription?.narrow(underWay));
  }

  /** Subscribes sooner, where it is waiting to. */
  nudge(): void {
    this.loop.nudge();
  }

  /** Finishes the batch in hand. The broker requeues the rest. */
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
    try {
      while (!subscription.ended && !signal.aborted) {
        await this.handleBatch(
          subscription,
          await takeWakeUps(subscription, this.parts.rules, this.parts.lookouts),
        );
        await this.parts.drainer?.yieldToBacklog();
      }
      this.state = 'stopped';
    } catch (error) {
      this.state = error instanceof PausedError ? 'paused' : 'stopped';
      if (this.state === 'stopped') throw error;
    } finally {
      await this.parts.forwarder.settle();
      await subscription.close();
    }
  }

  private async handleBatch(from: Subscription, { visits, unreadable }: WakeUps): Promise<void> {
    const sightings = await this.fireDue(visits);
    // Last: a crash before this line redelivers the batch, and firing twice changes nothing.
    for (const visit of visits) this.settle(from, visit, sightings);
    for (const { delivery, reason } of unreadable) this.parts.forwarder.park(from, delivery, reason);
  }

  private async fireDue(visits: Visit[]): Promise<Map<Rule, Sightings>> {
    const byRule = new Map<Rule, Sightings>();
    for (const rule of this.parts.rules.all) {
      const ids = idsUnder(rule, visits);
      if (ids.length > 0) byRule.set(rule, await visitRows(this.parts, rule, ids));
    }
    return byRule;
  }

  /** A wake-up yields one more at most, for its row's earliest remaining deadline. */
  private settle(from: Subscription, visit: Visit, byRule: Map<Rule, Sightings>): void {
    const { forwarder, metrics } = this.parts;
    let lookAtMs: number | undefined;
    let missingMeansDeleted = false;
    for (const [rule, id] of visit.ids) {
      const sightings = byRule.get(rule);
      // One rule's change can make the row eligible for another, as opening an auction does for ending it.
      const next = visit.ids.size > 1 && sightings?.fired.has(id) ? 0 : sightings?.nextLookMs.get(id);
      if (next !== undefined) lookAtMs = Math.min(lookAtMs ?? next, next);
      missingMeansDeleted ||= rule.definition.preset?.missingMeansDeleted ?? false;
    }
    if (lookAtMs === undefined && !missingMeansDeleted) return forwarder.retryNotFound(from, visit);
    if (lookAtMs !== undefined && lookAtMs !== Infinity) return forwarder.waitAgain(from, visit, lookAtMs);
    from.acknowledge(visit.delivery);
    metrics.wakeUps.inc({ outcome: lookAtMs === undefined ? 'deleted' : 'done' });
  }
}
