import { Link } from '../broker/link';
import type { WaitQueues } from '../broker/wait-queues';
import type { Settings } from '../config/settings';
import type { Database } from '../database/database';
import type { Log } from '../observe/log';
import type { Metrics } from '../observe/metrics';
import type { Problems } from '../observe/problems';
import type { Engine } from '../firing/engine';
import type { Rule } from '../rules/rule';
import type { RuleSet } from '../rules/rule-set';
import { WakeUpConsumer } from './wake-up-consumer';
import { Confirmer } from './confirmer';
import { Drainer } from './drainer';
import { EventRelay } from './event-relay';
import { Forwarder } from './forwarder';
import { Lookout } from './lookout';
import type { Loop } from './loop';
import { createObserver } from './observer';
import { startPruner } from './pruner';
import { Scheduler } from './scheduler';
import { startSweep } from './sweep';
import { TopologyKeeper } from './topology-keeper';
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
  readonly closer: WakeUpConsumer;
  /** Apart, because a memory or disk alarm blocks a connection that publishes, and its acknowledgements with it. */
  readonly links: { consuming: Link; publishing: Link };
  private readonly confirmer: Confirmer;
  private readonly drainer: Drainer;
  private readonly lookouts: Map<Rule, Lookout>;
  private readonly forwarder: Forwarder;
  private readonly relay: EventRelay;
  private readonly senders: Loop[];
  private readonly loops: Loop[];

  constructor({ amqpUrls, settings, db, rules, waitQueues, log, metrics, problems }: WorkerParts) {
    const { webhooks, sweepMs, retentionMs } = settings;
    const connect = (role: string): Link => {
      const link = new Link(amqpUrls, { name: `order-timeout ${role}` });
      return link.on('change', () => problems.report(`rabbitmq ${role}`, link.problem));
    };
    const [consuming, publishing] = [connect('consumer'), connect('publisher')];
    this.links = { consuming, publishing };
    const engine = { db, webhooks, observer: createObserver(rules, log, metrics, this.eventsStored) };
    this.engine = engine;
    this.rules = rules;
    this.scheduler = new Scheduler(publishing, waitQueues, metrics, problems);
    const confirmer = (this.confirmer = new Confirmer(engine, problems));
    this.drainer = new Drainer(engine, confirmer);
    const watched = settings.drain ? rules.all : [];
    this.lookouts = new Map(watched.map((rule) => [rule, new Lookout(db, rule, this.drainer, problems)]));
    const forwarder = (this.forwarder = new Forwarder({
      link: publishing,
      db,
      waitQueues,
      metrics,
      log,
      problems,
    }));
    const drainer = settings.drain ? this.drainer : undefined;
    this.topology = new TopologyKeeper(consuming, waitQueues, problems, () => this.closer.nudge());
    const mayConsume = (): boolean => consuming.connected && this.topology.state !== 'unknown';
    this.closer = new WakeUpConsumer({
      link: consuming,
      mayConsume,
      engine,
      rules,
      confirmer,
      forwarder,
      drainer,
      lookouts: this.lookouts,
      metrics,
      problems,
    });
    this.relay = new EventRelay(db, publishing, this.drainer, problems);
    this.senders = webhooks.map((webhook) => startWebhookSender(db, webhook, problems));
    const sweeps =
      sweepMs === null ? [] : rules.all.map((rule) => startSweep(rule, sweepMs, this.drainer, problems));
    this.loops = [...this.senders, ...sweeps, startPruner(db, rules, retentionMs, problems)];
  }

  /** Call it after a commit that stored events. */
  readonly eventsStored = (): void => {
    for (const worker of [this.relay, ...this.senders]) worker.nudge();
  };

  /** What takes on work stops first, then what passes it on. */
  async stop(): Promise<void> {
    const stopAll = (parts: { stop(): Promise<void> }[]) => Promise.all(parts.map((part) => part.stop()));
    await stopAll([
      this.closer,
      ...this.lookouts.values(),
      this.drainer,
      this.confirmer,
      this.topology,
      ...this.loops,
    ]);
    await stopAll([this.scheduler, this.forwarder, this.relay]);
    await Promise.all([this.links.consuming.close(), this.links.publishing.close()]);
  }
}
