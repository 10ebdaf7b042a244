import type { ConfirmChannel, Message, Options } from 'amqplib';
import { withoutInstrumentation } from '../observe/spans';
import type { TraceHeaders } from '../observe/trace-context';
import type { Link } from './link';
import { PublishError } from './publish-error';

const RETRY_MS = 250;

export interface Outgoing {
  exchange: string;
  routingKey: string;
  body: Buffer;
  properties: Options.Publish;
}

export interface PublisherOptions {
  maxPending?: number;
  /** Send a returned or rejected message again until its time-out, for routes that the service restores. */
  insist?: boolean;
}

interface Pending {
  /** Called at each attempt, so that a route can allow for the time spent in the buffer. */
  build(): Outgoing;
  settle(error?: Error): void;
  sent?: Outgoing;
  returned?: boolean;
}

/** Publishes persistent messages on one channel. Success is "confirmed and not returned". */
export class Publisher {
  private readonly pending = new Set<Pending>();
  private readonly unsent = new Set<Pending>();
  private channel: ConfirmChannel | undefined;
  private opening = false;
  private congested = false;
  private retry: NodeJS.Timeout | undefined;
  private lastFailure = 'RabbitMQ did not answer';
  private closed = false;
  private readonly onEmpty: (() => void)[] = [];

  constructor(
    private readonly link: Link,
    private readonly options: PublisherOptions = {},
  ) {
    link.on('change', () => {
      // Before there is anything to send, so that the first message is as prompt as the others.
      if (!this.channel && link.problem === undefined) void this.open();
      else this.flush();
    });
  }

  publish(build: () => Outgoing, timeoutMs: number): Promise<void> {
    const { maxPending = 10_000 } = this.options;
    return new Promise((resolve, reject) => {
      if (this.closed) throw new PublishError('closed', 'The publisher is closed.');
      if (this.pending.size >= maxPending) {
        throw new PublishError('buffer_full', `${maxPending} messages await a confirm (${this.cause()}).`);
      }
      const timer = setTimeout(() => {
        message.settle(new PublishError('timeout', `No confirm within ${timeoutMs} ms (${this.cause()}).`));
      }, timeoutMs);
      const message: Pending = {
        build,
        settle: (error) => {
          clearTimeout(timer);
          this.forget(message);
          if (error) reject(error);
          else resolve();
        },
      };
      this.pending.add(message);
      this.unsent.add(message);
      this.flush();
    });
  }

  /** Refuses new messages, and waits for the pending ones: `graceMs` at most, if given. */
  async close(graceMs?: number): Promise<void> {
    this.closed = true;
    const abandon = (): void => {
      const error = new PublishError('closed', 'The publisher was closed before the confirm.');
      for (const message of this.pending) message.settle(error);
    };
    const timer = graceMs === undefined ? undefined : setTimeout(abandon, graceMs);
    if (this.pending.size > 0) await new Promise<void>((resolve) => this.onEmpty.push(resolve));
    clearTimeout(timer);
    clearTimeout(this.retry);
  }

  private flush(): void {
    if (this.unsent.size === 0 || this.link.problem !== undefined || this.retry) return;
    if (!this.channel) return void this.open();
    for (const message of this.unsent) {
      if (this.congested) return;
      this.unsent.delete(message);
      this.send(this.channel, message);
    }
  }

  private send(channel: ConfirmChannel, message: Pending): void {
    try {
      const { exchange, routingKey, body, properties } = (message.sent = message.build());
      message.returned = false;
      // The spread comes last: a field added after one gives every object a shape of its own, which slows amqplib.
      const options = { persistent: true, mandatory: true, ...properties };
      const publish = () =>
        channel.publish(exchange, routingKey, body, options, (error: Error | null) =>
          this.onAnswer(message, error),
        );
      const traced = (properties.headers as TraceHeaders | undefined)?.traceparent !== undefined;
      this.congested = !(traced ? withoutInstrumentation(publish) : publish());
    } catch (error) {
      if ((error as Error).name !== 'IllegalOperationError') return message.settle(error as Error);
      // The channel is closing. `congested` ends the flush, and the `close` event starts the next.
      this.congested = true;
      this.unsent.add(message);
    }
  }

  private onAnswer(message: Pending, error: Error | null): void {
    if (!error && !message.returned) return message.settle();
    if (!this.pending.has(message)) return;
    const verdict = message.returned
      ? new PublishError('unroutable', 'no queue is bound for the message')
      : error?.message === 'message nacked' && new PublishError('refused', 'a queue rejected the message');
    if (verdict && !this.options.insist) return message.settle(verdict);
    if (verdict) this.lastFailure = verdict.message;
    message.sent = undefined;
    this.unsent.add(message);
    this.flushLater();
  }

  /** A return comes before its confirm and carries no sequence number, so it is matched by content. */
  private onReturn({ fields, content }: Message): void {
    for (const message of this.pending) {
      const { sent } = message;
      if (!message.returned && sent?.routingKey === fields.routingKey && sent.body.equals(content)) {
        message.returned = true;
        return;
      }
    }
  }

  private async open(): Promise<void> {
    if (this.opening) return;
    this.opening = true;
    try {
      const channel = await this.link.openConfirmChannel();
      channel.on('return', (message: Message) => this.onReturn(message));
      channel.on('error', (error: Error) => (this.lastFailure = error.message));
      channel.on('drain', () => {
        this.congested = false;
        this.flush();
      });
      channel.on('close', () => {
        this.channel = undefined;
        this.flushLater();
      });
      this.channel = channel;
      this.congested = false;
      this.flush();
    } catch (error) {
      this.lastFailure = (error as Error).message;
      this.flushLater();
    } finally {
      this.opening = false;
    }
  }

  private flushLater(): void {
    if (this.pending.size === 0) return;
    this.retry ??= setTimeout(() => {
      this.retry = undefined;
      this.flush();
    }, RETRY_MS);
  }

  private forget(message: Pending): void {
    this.pending.delete(message);
    this.unsent.delete(message);
    if (this.pending.size === 0) for (const resolve of this.onEmpty.splice(0)) resolve();
  }

  private cause(): string {
    return this.link.problem ?? this.lastFailure;
  }
}
