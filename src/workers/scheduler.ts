import type { Link } from '../broker/link';
import { Publisher } from '../broker/publisher';
import type { WaitQueues } from '../broker/wait-queues';
import { contentOf, firstHop, withTrace, type WakeUp } from '../broker/wake-up';
import type { Metrics } from '../observe/metrics';
import type { Problems } from '../observe/problems';
import { activeTraceContext } from '../observe/spans';

const BUFFERED_MS = 300_000;
const STOP_GRACE_MS = 2000;
/** A wake-up that left the buffer within this time still takes the queue of its own timeout. */
const PROMPT_MS = 250;

/** Publishes the first wake-up of the service's own rows. The caller never waits: the sweep covers a loss. */
export class Scheduler {
  private readonly publisher: Publisher;

  constructor(
    private readonly link: Link,
    private readonly waitQueues: WaitQueues,
    private readonly metrics: Metrics,
    private readonly problems: Problems,
  ) {
    this.publisher = new Publisher(link, { insist: true });
  }

  readonly schedule = (wakeUp: WakeUp, delayMs: number): void => {
    const startMs = performance.now();
    const trace = activeTraceContext();
    const build = () => {
      const waitedMs = performance.now() - startMs;
      return firstHop(
        this.link.names,
        withTrace(contentOf(wakeUp), trace),
        this.waitQueues.hopWithin(waitedMs < PROMPT_MS ? delayMs : delayMs - waitedMs),
      );
    };
    this.publisher.publish(build, BUFFERED_MS).then(
      () => this.problems.report('scheduler', undefined),
      () => {
        this.metrics.unpublished.inc();
        this.problems.note('scheduler', 'RabbitMQ is not confirming wake-ups, so some are left to the sweep');
      },
    );
  };

  stop(): Promise<void> {
    return this.publisher.close(STOP_GRACE_MS);
  }
}
