import { closeChannel, type Link } from '../broker/link';
import { compare, declareTopology, topology, type Declaration } from '../broker/topology';
import type { WaitQueues } from '../broker/wait-queues';
import type { Problems } from '../observe/problems';
import { Loop } from './loop';

/** AMQP tells nobody when an exchange, a binding or a queue without consumers is deleted. */
const CHECK_MS = 2000;
/**
 * AMQP cannot ask about a binding, and binding again is a write to the broker's metadata store. Without the close
 * queue's binding no wake-up arrives. Without a wait queue's, they arrive at once and are sent to wait.
 */
const REBIND_MS = { closeQueue: 15_000, all: 300_000 };

/** Declares the topology on every connect, and restores whatever goes missing. */
export class TopologyKeeper {
  /** `refused`: the broker answers, and will not have it. Only an operator can mend that. */
  state: 'unknown' | 'declared' | 'refused' = 'unknown';
  private readonly loop: Loop;
  private readonly declarations: Declaration[];
  private readonly rebindAt = { closeQueue: 0, all: 0 };

  constructor(
    private readonly link: Link,
    waitQueues: WaitQueues,
    problems: Problems,
    onDeclared: () => void,
  ) {
    this.declarations = topology(link.names, waitQueues);
    this.loop = new Loop('topology', CHECK_MS, problems, async () => {
      if (!link.connected) return false;
      const [first, ...others] = (await this.isIntact()) ? [] : await this.declare();
      this.state = first ? 'refused' : 'declared';
      onDeclared();
      if (!first) return false;
      const more = others.length > 0 ? ` ${others.length} more are refused.` : '';
      throw new Error(`${first.message} ${first.fix}${more}`);
    });
    link.on('change', () => {
      this.rebindAt.all = 0;
      this.loop.nudge();
    });
  }

  stop(): Promise<void> {
    return this.loop.stop();
  }

  private async declare(): ReturnType<typeof declareTopology> {
    this.rebindAt.all = 0;
    const refusals = await declareTopology(this.link, this.declarations);
    if (refusals.length === 0)
      for (const part of ['closeQueue', 'all'] as const)
        this.rebindAt[part] = performance.now() + REBIND_MS[part];
    return refusals;
  }

  private async isIntact(): Promise<boolean> {
    const now = performance.now();
    if (now >= this.rebindAt.all) return false;
    const channel = await this.link.openChannel();
    try {
      for (const declaration of this.declarations) {
        await compare(channel, declaration);
        if (declaration.name !== this.link.names.closeQueue || now < this.rebindAt.closeQueue) continue;
        await declaration.bind?.(channel);
        this.rebindAt.closeQueue = now + REBIND_MS.closeQueue;
      }
      return true;
    } catch {
      // Declaring then mends it, or says what is wrong.
      return false;
    } finally {
      await closeChannel(channel);
    }
  }
}
