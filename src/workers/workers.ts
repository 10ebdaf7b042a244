import type { Settings } from '../config/settings';
import { Summary } from '../observe/summary';
import { endpointOf } from '../events/send-rows';
import type { Engine } from '../firing/engine';
import { RowTraces } from '../firing/row-traces';
import type { Rule } from '../database/rule/rule';
import type { RuleSet } from '../rules/rule-set';
import { BrokerWorkers, type BrokerParts } from './broker-workers';
import { DuePoller } from './due-poller';
import { EndpointWorker } from './endpoint-worker';
import { fireRowsWith } from './fire-rows';
import { startLatePaymentWatchers } from './late-payment-watcher';
import type { Loop } from './loop';
import { createObserver } from './observer';
import { startPruner } from './pruner';
import { Retrier } from './retrier';
import { RowChecker } from './row-checker';
import { startWebhookSender } from './webhook-sender';

export interface WorkerParts extends BrokerParts {
  /** Absent with `broker: off`. */
  amqpUrls: string[] | undefined;
  settings: Settings;
}

/** All the moving parts, running from construction until `stop`. */
export class Workers {
  readonly engine: Engine;
  readonly rules: RuleSet;
  readonly broker: BrokerWorkers | undefined;
  private readonly endpoints = new Map<Rule, EndpointWorker>();
  private readonly pollers: DuePoller[] = [];
  private readonly retriers = new Map<Rule, Retrier>();
  private readonly summary = new Summary();
  private readonly senders: Loop[];
  private readonly loops: Loop[];

  constructor(parts: WorkerParts) {
    const { amqpUrls, settings, db, rules, log, metrics, problems } = parts;
    const { webhooks, brokerOff, retentionMs } = settings;
    const observer = createObserver({
      db,
      rules,
      log,
      metrics,
      summary: this.summary,
      onFired: this.eventsStored,
      onHeld: (rule) => this.retriers.get(rule)?.nudge(),
    });
    const traces = new RowTraces();
    const engine = { db, webhooks, brokerOff, observer, traces };
    this.engine = engine;
    this.rules = rules;
    const fireRows = fireRowsWith(engine, this.endpoints);
    const checkers = new Map<Rule, RowChecker>();
    for (const rule of rules.all) {
      const endpoint = endpointOf(engine, rule);
      if (endpoint)
        this.endpoints.set(rule, new EndpointWorker(rule, endpoint, { engine, metrics, problems }));
      const poller = new DuePoller(rule, { engine, fireRows, settings, problems });
      this.pollers.push(poller);
      this.retriers.set(rule, new Retrier(rule, { engine, endpoint: this.endpoints.get(rule), problems }));
      checkers.set(rule, new RowChecker(rule, poller, { engine, fireRows, settings, problems }));
    }
    this.broker = amqpUrls && new BrokerWorkers(amqpUrls, checkers, traces, parts);
    this.senders = webhooks.map((webhook) => startWebhookSender(db, webhook, problems));
    this.loops = [
      ...this.senders,
      ...startLatePaymentWatchers(rules.all, { engine, log, problems, eventsStored: this.eventsStored }),
      startPruner(db, rules, retentionMs, problems),
    ];
  }

  /** Call it after a commit that stored events. */
  readonly eventsStored = (): void => {
    for (const worker of [this.broker?.relay, ...this.senders]) worker?.nudge();
  };

  /** What takes on work stops first, then what passes it on. */
  async stop(): Promise<void> {
    const firing = [...this.pollers, ...this.retriers.values(), ...this.endpoints.values(), ...this.loops];
    await Promise.all([this.broker?.stopConsuming(), ...firing.map((part) => part.stop())]);
    await this.broker?.close();
    this.summary.clear();
  }
}
