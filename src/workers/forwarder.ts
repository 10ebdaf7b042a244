import { setTimeout as sleep } from 'node:timers/promises';
import type { Link } from '../broker/link';
import { MISSES_HEADER } from '../broker/names';
import { parkedMessage, portable, republish, withHeader } from '../broker/parked';
import { Publisher } from '../broker/publisher';
import type { Delivery, Subscription } from '../broker/subscription';
import { SHORTEST_STANDARD_MS, type WaitQueues } from '../broker/wait-queues';
import { nextHop, withTrace, type Content } from '../broker/wake-up';
import type { Database } from '../database/database';
import { describeError } from '../database/errors';
import { storeParked } from '../database/parked-messages';
import type { Log } from '../observe/log';
import type { Metrics } from '../observe/metrics';
import type { Problems } from '../observe/problems';
import { readTraceContext } from '../observe/trace-context';

/** A wake-up can beat its row's commit. These waits add up to about a minute. */
const NOT_FOUND_WAITS_MS = [1, 1, 1, 2, 2, 2, 2, 5, 5, 5, 5, 10, 10, 10].map((seconds) => seconds * 1000);
const CONFIRM_TIMEOUT_MS = 10_000;
const PARK_TIMEOUT_MS = 3000;
const RETRY_MS = 500;
const SETTLE_MS = 1500;

export interface ForwarderParts {
  link: Link;
  db: Database;
  waitQueues: WaitQueues;
  metrics: Metrics;
  log: Log;
  problems: Problems;
}

/**
 * Sends a delivery on, to a wait queue or the parked queue, and acknowledges it once the broker has the copy.
 * Nobody waits for that, so closing goes on while the broker blocks publishers.
 */
export class Forwarder {
  private readonly hops: Publisher;
  private readonly parking: Publisher;
  private readonly underWay = new Set<Promise<void>>();

  constructor(private readonly parts: ForwarderParts) {
    this.hops = new Publisher(parts.link, { insist: true });
    this.parking = new Publisher(parts.link);
  }

  /** The longest wait that ends by then, if there is one. */
  hopBefore(lookAtMs: number): number | undefined {
    return this.parts.waitQueues.hopWithin(lookAtMs - performance.now());
  }

  /** `lookAtMs` is by `performance.now()`. Each hop is worked out from it afresh, so error never adds up. */
  waitAgain(from: Subscription, delivery: Delivery, content: () => Content, lookAtMs: number): void {
    const remainingMs = (): number => Math.max(lookAtMs - performance.now(), 0);
    if (remainingMs() < SHORTEST_STANDARD_MS && from.canDefer)
      return from.defer(delivery, Math.ceil(remainingMs()) + 1);
    const hopMs = (): number => this.hopBefore(lookAtMs) ?? SHORTEST_STANDARD_MS;
    // If no confirm has come by the deadline, the delivery in hand must do the job.
    const timeoutMs = Math.min(Math.ceil(remainingMs() / 1000) * 1000 + 1000, CONFIRM_TIMEOUT_MS);
    const trace = readTraceContext(delivery.properties.headers);
    const build = () => nextHop(this.parts.link.names, withTrace(content(), trace), hopMs());
    const published = this.hops.publish(build, timeoutMs);
    this.track(from, delivery, 'waits_again', published);
  }

  /** The original body travels on, so that it is whole if it ends up parked. */
  retryNotFound(from: Subscription, delivery: Delivery, quotedId: string): void {
    const header: unknown = delivery.properties.headers?.[MISSES_HEADER];
    const misses = typeof header === 'number' ? header : 0;
    const waitMs = NOT_FOUND_WAITS_MS[misses];
    if (waitMs === undefined) {
      const reason = `not found: no row had the id ${quotedId} for a minute. Publish after the commit, and name the rule if the row is in another table.`;
      return this.park(from, delivery, reason);
    }
    const published = republish(portable(delivery.body, delivery.properties), (content) =>
      this.hops.publish(
        () => nextHop(this.parts.link.names, withHeader(content, MISSES_HEADER, misses + 1), waitMs),
        CONFIRM_TIMEOUT_MS,
      ),
    );
    this.track(from, delivery, 'not_found', published);
  }

  /** Whatever the parked queue does not take, because it is full or the broker is blocked, goes to Postgres. */
  park(from: Subscription, delivery: Delivery, reason: string): void {
    const content = portable(delivery.body, delivery.properties);
    const parked = this.parking
      .publish(() => parkedMessage(this.parts.link.names, content, reason), PARK_TIMEOUT_MS)
      .catch(() => storeParked(this.parts.db, content.body, JSON.stringify(content.properties), reason))
      .then(() => this.parts.log.warn({ reason, bytes: content.body.length }, 'parked a message'));
    this.track(from, delivery, 'parked', parked);
  }

  /** Gives what is under way a moment to be acknowledged; a delivery requeued after its copy left is a duplicate. */
  async settle(): Promise<void> {
    await Promise.race([Promise.all(this.underWay), sleep(SETTLE_MS, undefined, { ref: false })]);
  }

  async stop(): Promise<void> {
    await Promise.all([this.hops.close(0), this.parking.close(0)]);
    await Promise.all(this.underWay);
  }

  private track(from: Subscription, delivery: Delivery, outcome: string, stored: Promise<void>): void {
    const tracked = stored
      .then(
        () => {
          from.acknowledge(delivery);
          this.parts.metrics.wakeUps.inc({ outcome });
          this.parts.problems.report('forwarder', undefined);
        },
        (error: unknown) => {
          from.defer(delivery, RETRY_MS);
          // Without its figures, so that one fault is one log line.
          this.parts.problems.note('forwarder', describeError(error).replace(/ within \d+ ms/, ''));
        },
      )
      .finally(() => this.underWay.delete(tracked));
    this.underWay.add(tracked);
  }
}
