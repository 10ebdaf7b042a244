import { setTimeout as sleep } from 'node:timers/promises';
import { createPublisher, type OrderPublisher } from '../../../src/broker/client';
import type { Stage } from '../stage/stage';
import { ShopClient } from './client';

/** Placing slows down at this much work under way, so that an outage cannot pile up requests without end. */
const MAX_UNDER_WAY = 100;
const RETRY_MS = 300;

/** The work that a shop has under way, and its connections to the replicas and the broker. */
export class Traffic {
  readonly client: ShopClient;
  readonly publisher: OrderPublisher;
  private readonly underWay = new Set<Promise<unknown>>();
  private readonly abandon = new AbortController();
  private readonly timers: NodeJS.Timeout[] = [];

  constructor(stage: Stage) {
    this.client = new ShopClient(stage, this.abandon.signal);
    this.publisher = createPublisher({ url: stage.amqpUrls });
  }

  get idle(): boolean {
    return this.underWay.size === 0;
  }

  get signal(): AbortSignal {
    return this.abandon.signal;
  }

  /** Until `stopPlacing`. */
  every(intervalMs: number, work: () => Promise<unknown>): void {
    const start = () => {
      if (this.underWay.size < MAX_UNDER_WAY) this.track(work());
    };
    this.timers.push(setInterval(start, intervalMs));
  }

  track(work: Promise<unknown>): void {
    const tracked = this.unlessAbandoned(work).finally(() => this.underWay.delete(tracked));
    this.underWay.add(tracked);
  }

  async unlessAbandoned(work: Promise<unknown>): Promise<void> {
    await work.catch((error: unknown) => {
      if (!this.signal.aborted) throw error;
    });
  }

  /** Repeats the work until it succeeds. */
  async insist<Value>(work: () => Promise<Value>): Promise<Value> {
    for (;;) {
      this.signal.throwIfAborted();
      try {
        return await work();
      } catch {
        await sleep(RETRY_MS);
      }
    }
  }

  publish(id: string, timeoutMs: number): Promise<void> {
    return this.insist(() => this.publisher.schedule(id, { timeout: `${timeoutMs}ms` }));
  }

  stopPlacing(): void {
    this.timers.forEach(clearInterval);
  }

  async close(): Promise<void> {
    this.stopPlacing();
    this.abandon.abort();
    await this.publisher.close();
  }
}
