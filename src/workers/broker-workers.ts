import { Link } from '../broker/link';
import type { WaitQueues } from '../broker/wait-queues';
import type { Database } from '../database/database';
import type { RowTraces } from '../firing/row-traces';
import type { Log } from '../observe/log';
import type { Metrics } from '../observe/metrics';
import type { Problems } from '../observe/problems';
import type { Rule } from '../database/rule/rule';
import type { RuleSet } from '../rules/rule-set';
import { EventRelay } from './event-relay';
import { Forwarder } from './forwarder';
import type { RowChecker } from './row-checker';
import { Scheduler } from './scheduler';
import { TopologyKeeper } from './topology-keeper';
import { WakeUpConsumer } from './wake-up-consumer';

export interface BrokerParts {
  db: Database;
  rules: RuleSet;
  waitQueues: WaitQueues;
  log: Log;
  metrics: Metrics;
  problems: Problems;
}

/** The workers that use RabbitMQ. With `broker: off` there are none. */
export class BrokerWorkers {
  readonly scheduler: Scheduler;
  readonly topology: TopologyKeeper;
  readonly consumer: WakeUpConsumer;
  readonly relay: EventRelay;
  /** Apart, because a memory or disk alarm blocks a connection that publishes, and its acknowledgements with it. */
  readonly links: { consuming: Link; publishing: Link };
  private readonly forwarder: Forwarder;

  constructor(amqpUrls: string[], checkers: Map<Rule, RowChecker>, traces: RowTraces, parts: BrokerParts) {
    const { db, rules, waitQueues, log, metrics, problems } = parts;
    const connect = (role: string): Link => {
      const link = new Link(amqpUrls, { name: `order-timeout ${role}`, namespace: db.namespace });
      return link.on('change', () => problems.report(`rabbitmq ${role}`, link.problem));
    };
    const [consuming, publishing] = [connect('consumer'), connect('publisher')];
    this.links = { consuming, publishing };
    this.scheduler = new Scheduler(publishing, waitQueues, metrics, problems);
    this.forwarder = new Forwarder({ link: publishing, db, waitQueues, metrics, log, problems });
    this.topology = new TopologyKeeper(consuming, waitQueues, problems, () => this.consumer.nudge());
    this.consumer = new WakeUpConsumer({
      link: consuming,
      mayConsume: () => consuming.connected && this.topology.state !== 'unknown',
      db,
      rules,
      checkers,
      traces,
      forwarder: this.forwarder,
      metrics,
      problems,
    });
    this.relay = new EventRelay(db, publishing, problems);
  }

  async stopConsuming(): Promise<void> {
    await Promise.all([this.consumer.stop(), this.topology.stop()]);
  }

  /** Call it once nothing fires any more. */
  async close(): Promise<void> {
    await Promise.all([this.scheduler.stop(), this.forwarder.stop(), this.relay.stop()]);
    await Promise.all([this.links.consuming.close(), this.links.publishing.close()]);
  }
}
