import type { Link } from '../broker/link';
import { PublishError } from '../broker/publish-error';
import { Publisher } from '../broker/publisher';
import type { Database } from '../database/database';
import type { OutboxBatch } from '../database/store';
import type { Problems } from '../observe/problems';
import { traceHeaders } from '../observe/trace-context';
import { readEvents, type StoredEvent } from '../events/cloud-event';
import { markUnrouted, removeRelayed } from '../events/outbox';
import { Loop } from './loop';

/** Finds what other replicas left behind. This replica's own commits nudge the loop. */
const POLL_MS = 2000;
const CONFIRM_TIMEOUT_MS = 8000;
/** A claim outlasts the publish, and is the back-off after a failure or a crash. */
const CLAIM_MS = 10_000;
const EVENTS_PER_PASS = 2000;
/** RabbitMQ stores one page while the next is read. */
const EVENTS_PER_READ = 1000;

/** Relays stored events to the events exchange, at least once. It holds no lock while it publishes. */
export class EventRelay {
  private readonly publisher: Publisher;
  private readonly loop: Loop;

  constructor(
    private readonly db: Database,
    private readonly link: Link,
    problems: Problems,
  ) {
    this.publisher = new Publisher(link);
    this.loop = new Loop('event relay', POLL_MS, problems, async () => !link.problem && (await this.relay()));
  }

  nudge(): void {
    this.loop.nudge();
  }

  async stop(): Promise<void> {
    await Promise.all([this.loop.stop(), this.publisher.close(1000)]);
  }

  private async relay(): Promise<boolean> {
    const batches = await this.db.backend.store.claimOutbox(this.db, EVENTS_PER_PASS, CLAIM_MS);
    const types = [...new Set(batches.map(({ event }) => event))];
    const results = await Promise.allSettled(
      types.map((type) => this.relayType(batches.filter(({ event }) => event === type))),
    );
    for (const result of results) if (result.status === 'rejected') throw result.reason;
    return batches.reduce((events, batch) => events + batch.historyIds.length, 0) >= EVENTS_PER_PASS / 4;
  }

  /** Routing depends on the type alone, so if the first event finds no queue the others are not sent at all. */
  private async relayType(batches: OutboxBatch[]): Promise<void> {
    const historyIds = batches
      .sort((a, b) => Number(a.id) - Number(b.id))
      .flatMap((batch) => batch.historyIds);
    const routed =
      (await this.publishAll(historyIds.slice(0, 1))) && (await this.publishAll(historyIds.slice(1)));
    const batchIds = batches.map(({ id }) => id);
    await (routed ? removeRelayed(this.db, batchIds) : markUnrouted(this.db, batchIds));
  }

  /** Resolves to whether every event reached a queue. */
  private async publishAll(historyIds: string[]): Promise<boolean> {
    const confirms = [];
    for (let start = 0; start < historyIds.length; start += EVENTS_PER_READ) {
      const events = await readEvents(this.db, historyIds.slice(start, start + EVENTS_PER_READ));
      const confirmed = Promise.all(events.map((event) => this.publish(event)));
      // It is awaited below, and may fail before that.
      confirmed.catch(() => undefined);
      confirms.push(confirmed);
    }
    return (await Promise.all(confirms)).flat().every(Boolean);
  }

  private async publish({ id, type, body, trace }: StoredEvent): Promise<boolean> {
    const properties = { contentType: 'application/cloudevents+json', messageId: id, type };
    try {
      const message = {
        exchange: this.link.names.eventsExchange,
        routingKey: type,
        body: Buffer.from(body),
        properties: trace ? { ...properties, headers: traceHeaders(trace) } : properties,
      };
      await this.publisher.publish(() => message, CONFIRM_TIMEOUT_MS);
      return true;
    } catch (error) {
      if (error instanceof PublishError && error.code === 'unroutable') return false;
      throw error;
    }
  }
}
