import type { Link } from '../broker/link';
import { declareTopology, topology } from '../broker/topology';
import type { WaitQueues } from '../broker/wait-queues';
import type { Problems } from '../observe/problems';
import { Loop } from './loop';

/** AMQP tells nobody when an exchange, a binding or a queue without consumers is deleted. */
const REDECLARE_MS = 2000;

/** Declares the topology on every connect, and restores whatever goes missing. */
export class TopologyKeeper {
  /** `refused`: the broker answers, and will not have it. Only an operator can mend that. */
  state: 'unknown' | 'declared' | 'refused' = 'unknown';
  private readonly loop: Loop;

  constructor(link: Link, waitQueues: WaitQueues, problems: Problems, onDeclared: () => void) {
    const declarations = topology(link.names, waitQueues);
    this.loop = new Loop('topology', REDECLARE_MS, problems, async () => {
      if (!link.connected) return false;
      const [first, ...others] = await declareTopology(link, declarations);
      this.state = first ? 'refused' : 'declared';
      onDeclared();
      if (!first) return false;
      const more = others.length > 0 ? ` ${others.length} more are refused.` : '';
      throw new Error(`${first.message} ${first.fix}${more}`);
    });
    link.on('change', () => this.loop.nudge());
  }

  stop(): Promise<void> {
    return this.loop.stop();
  }
}
