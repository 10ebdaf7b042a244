import type { Channel, ConsumeMessage, MessageProperties } from 'amqplib';
import { closeChannel, type Link } from './link';

const PREFETCH = 4096;
const NARROW_PREFETCH = 100;
/** The rest of the prefetch window stays free, so that deferred messages cannot keep out ones that are due. */
const MAX_DEFERRED = 3072;

export interface Delivery {
  body: Buffer;
  properties: MessageProperties;
  tag: number;
}

/**
 * One consumer on one channel, for as long as both last. A delivery can only be acknowledged on the channel
 * that brought it; once that is gone the broker redelivers, and acknowledging here does nothing.
 */
export class Subscription {
  ended = false;
  private readonly arrived: Delivery[] = [];
  /** Deferred deliveries whose time has come. They go first. */
  private readonly woken: Delivery[] = [];
  private readonly deferred = new Set<NodeJS.Timeout>();
  /** In order of delivery. */
  private readonly unacknowledged = new Set<number>();
  private readonly toAcknowledge = new Set<number>();
  /** For a delivery that has parts, how many acknowledgements it needs beyond one. */
  private readonly openParts = new Map<number, number>();
  private wake: (() => void) | undefined;
  private consumer: { tag: string; prefetch: number } | undefined;
  private wantedPrefetch = PREFETCH;
  private changing = Promise.resolve();

  private constructor(
    private readonly channel: Channel,
    private readonly queue: string,
  ) {
    channel.on('close', () => this.end());
  }

  static async open(link: Link, queue: string): Promise<Subscription> {
    const subscription = new Subscription(await link.openChannel(), queue);
    await subscription.consume();
    return subscription;
  }

  /** While narrow, the broker sends only a few deliveries ahead. Those in hand stay in hand. Never rejects. */
  narrow(narrow: boolean): Promise<void> {
    this.wantedPrefetch = narrow ? NARROW_PREFETCH : PREFETCH;
    return this.adjust();
  }

  /** Whatever has arrived, as soon as anything has. Empty after `waitMs`, and once the subscription has ended. */
  async take(limit: number, waitMs?: number): Promise<Delivery[]> {
    if (!this.ended && this.woken.length + this.arrived.length === 0) {
      const timer = waitMs === undefined ? undefined : setTimeout(() => this.notify(), waitMs);
      await new Promise<void>((resolve) => (this.wake = resolve));
      clearTimeout(timer);
    }
    if (this.ended) return [];
    const woken = this.woken.splice(0, limit);
    const taken = [...woken, ...this.arrived.splice(0, limit - woken.length)];
    if (this.consumer?.prefetch !== this.wantedPrefetch) void this.adjust();
    return taken;
  }

  get canDefer(): boolean {
    return this.deferred.size < MAX_DEFERRED;
  }

  /** Keeps the delivery unacknowledged, and hands it to `take` again after the delay. */
  defer(delivery: Delivery, delayMs: number): void {
    if (this.ended) return;
    const timer = setTimeout(() => {
      this.deferred.delete(timer);
      this.woken.push(delivery);
      this.notify();
    }, delayMs);
    this.deferred.add(timer);
  }

  /** A piece of a delivery that goes its own way. The broker is told once the delivery and each part are acknowledged. */
  partOf({ tag, properties }: Delivery, body: Buffer): Delivery {
    this.openParts.set(tag, (this.openParts.get(tag) ?? 0) + 1);
    return {
      tag,
      body,
      properties: { ...properties, contentType: 'application/json', contentEncoding: undefined },
    };
  }

  acknowledge({ tag }: Delivery): void {
    const parts = this.openParts.get(tag);
    if (parts === 1) return void this.openParts.delete(tag);
    if (parts) return void this.openParts.set(tag, parts - 1);
    if (this.toAcknowledge.size === 0) setImmediate(() => this.sendAcknowledgements());
    this.toAcknowledge.add(tag);
  }

  /** Makes `take` return empty. Deliveries in hand can still be acknowledged until `close`. */
  end(): void {
    this.ended = true;
    for (const timer of this.deferred) clearTimeout(timer);
    this.notify();
  }

  /** The broker requeues whatever was not acknowledged. */
  async close(): Promise<void> {
    this.end();
    this.sendAcknowledgements();
    await closeChannel(this.channel);
  }

  private adjust(): Promise<void> {
    return (this.changing = this.changing.then(() => this.consume()).catch(() => this.end()));
  }

  /** A consumer's prefetch is fixed, so another takes its place. They overlap, so that the queue always shows one. */
  private async consume(): Promise<void> {
    const { channel, consumer: former, wantedPrefetch: prefetch } = this;
    if (this.ended || former?.prefetch === prefetch) return;
    // Each consumer brings a window of its own, so widening waits until the last wide one's has been taken.
    if (prefetch === PREFETCH && this.arrived.length > NARROW_PREFETCH) return;
    await channel.prefetch(prefetch);
    const { consumerTag } = await channel.consume(this.queue, (message) => this.receive(message));
    this.consumer = { tag: consumerTag, prefetch };
    if (former) await channel.cancel(former.tag);
  }

  private receive(message: ConsumeMessage | null): void {
    // `null` is the broker cancelling the consumer, as it does when the queue is deleted.
    if (!message) return this.end();
    const tag = message.fields.deliveryTag;
    this.unacknowledged.add(tag);
    this.arrived.push({ body: message.content, properties: message.properties, tag });
    this.notify();
  }

  /** Deferred by one turn, so that all that arrived in one read forms one batch. */
  private notify(): void {
    if (this.wake) setImmediate(this.wake);
    this.wake = undefined;
  }

  private sendAcknowledgements(): void {
    // One frame covers a run of tags, but only up to the first delivery that is still in hand.
    let lastOfRun: number | undefined;
    for (const tag of this.unacknowledged) {
      if (!this.toAcknowledge.delete(tag)) break;
      this.unacknowledged.delete(tag);
      lastOfRun = tag;
    }
    if (lastOfRun !== undefined) this.sendAcknowledgement(lastOfRun, true);
    for (const tag of this.toAcknowledge) {
      if (this.unacknowledged.delete(tag)) this.sendAcknowledgement(tag, false);
    }
    this.toAcknowledge.clear();
  }

  private sendAcknowledgement(deliveryTag: number, andEarlier: boolean): void {
    try {
      this.channel.ack({ fields: { deliveryTag } } as ConsumeMessage, andEarlier);
    } catch {
      // The channel has closed, so the message comes again.
    }
  }
}
