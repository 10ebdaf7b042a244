import { Link } from '../broker/link';
import type { WaitQueues } from '../broker/wait-queues';
import type { Settings } from '../config/settings';
import type { Database } from '../database/database';
import type { Log } from '../observe/log';
import type { Metrics } from '../observe/metrics';
import type { Problems } from '../observe/problems';
import { Summary } from '../observe/summary';
import type { Engine } from '../firing/engine';
import type { Rule } from '../rules/rule';
import type { RuleSet } from '../rules/rule-set';
import { Confirmer } from './confirmer';
import { DuePoller } from './due-poller';
import { EventRelay } from './event-relay';
import { fireRowsWith } from './fire-rows';
import { Forwarder } from './forwarder';
import type { Loop } from './loop';
import { createObserver } from './observer';
import { startPruner } from './pruner';
import { Retrier } from './retrier';
import { RowChecker } from './row-checker';
import { Scheduler } from './scheduler';
import { TopologyKeeper } from './topology-keeper';
import { WakeUpConsumer } from './wake-up-consumer';
import { startWebhookSender } from './webhook-sender';

export interface WorkerParts {
  amqpUrls: string[];
  settings: Settings;
  db: Database;
  rules: RuleSet;
  waitQueues: WaitQueues;
  log: Log;
  metrics: Metrics;
  problems: Problems;
}

/** All the moving parts, running from construction until `stop`. */
export class Workers {
  readonly engine: Engine;
  readonly rules: RuleSet;
  readonly scheduler: Scheduler;
  readonly topology: TopologyKeeper;
  readonly consumer: WakeUpConsumer;
  /** Apart, because a memory or disk alarm blocks a connection that publishes, and its acknowledgements with it. */
  readonly links: { consuming: Link; publishing: Link };
  private readonly confirmer: Confirmer;
  private readonly pollers: DuePoller[] = [];
  private readonly retriers = new Map<Rule, Retrier>();
  private readonly summary = new Summary();
  private readonly forwarder: Forwarder;
  private readonly relay: EventRelay;
  private readonly senders: Loop[];
  private readonly loops: Loop[];

  constructor({ amqpUrls, settings, db, rules, waitQueues, log, metrics, problems }: WorkerParts) {
    const { webhooks, retentionMs } = settings;
    const connect = (role: string): Link => {
      const link = new Link(amqpUrls, { name: `order-timeout ${role}` });
      return link.on('change', () => problems.report(`rabbitmq ${role}`, link.problem));
    };
    const [consuming, publishing] = [connect('consumer'), connect('publisher')];
    this.links = { consuming, publishing };
    const observer = createObserver({
      db,
      rules,
      log,
      metrics,
      summary: this.summary,
      onFired: this.eventsStored,
      onHeld: (rule) => this.retriers.get(rule)?.nudge(),
    });
    const engine = { db, webhooks, observer };
    this.engine = engine;
    this.rules = rules;
    this.scheduler = new Scheduler(publishing, waitQueues, metrics, problems);
    const confirmer = (this.confirmer = new Confirmer(engine, problems));
    const fireRows = fireRowsWith(engine, confirmer);
    const checkers = new Map<Rule, RowChecker>();
    for (const rule of rules.all) {
      const poller = new DuePoller(rule, { engine, fireRows, settings, problems });
      this.pollers.push(poller);
      this.retriers.set(rule, new Retrier(rule, { engine, confirmer, problems }));
      checkers.set(rule, new RowChecker(rule, poller, { engine, fireRows, problems }));
    }
    const forwarder = (this.forwarder = new Forwarder({
      link: publishing,
      db,
      waitQueues,
      metrics,
      log,
      problems,
    }));
    this.topology = new TopologyKeeper(consuming, waitQueues, problems, () => this.consumer.nudge());
    const mayConsume = (): boolean => consuming.connected && this.topology.state !== 'unknown';
    this.consumer = new WakeUpConsumer({
      link: consuming,
      mayConsume,
      db,
      rules,
      checkers,
      forwarder,
      metrics,
      problems,
    });
    this.relay = new EventRelay(db, publishing, problems);
    this.senders = webhooks.map((webhook) => startWebhookSender(db, webhook, problems));
    this.loops = [...this.senders, startPruner(db, rules, retentionMs, problems)];
  }

  /** Call it after a commit that stored events. */
  readonly eventsStored = (): void => {
    for (const worker of [this.relay, ...this.senders]) worker.nudge();
  };

  /** What takes on work stops first, then what passes it on. */
  async stop(): Promise<void> {
    const stopAll = (parts: { stop(): Promise<void> }[]) => Promise.all(parts.map((part) => part.stop()));
    await stopAll([
      this.consumer,
      ...this.pollers,
      ...this.retriers.values(),
      this.confirmer,
      this.topology,
      ...this.loops,
    ]);
    await stopAll([this.scheduler, this.forwarder, this.relay]);
    await Promise.all([this.links.consuming.close(), this.links.publishing.close()]);
    this.summary.clear();
  }
}
