import { once } from 'node:events';
import {
  requireAmqpUrls,
  requireDatabaseUrl,
  requireTokenBeyondLoopback,
  type Environment,
} from './config/environment';
import type { Settings } from './config/settings';
import { CONNECTIONS, connectionsFor } from './config/tuning';
import type { Database } from './database/database';
import { openDatabase } from './database/open';
import type { Api } from './http/app';
import { createServer, type ServerParts } from './http/server';
import type { Log } from './observe/log';
import { createMetrics } from './observe/metrics';
import { Problems } from './observe/problems';
import type { RuleSet } from './rules/rule-set';
import { listen } from './http/listen';
import { onceDatabaseAnswers, prepareRules } from './admin/prepare-rules';
import { reportsOf } from './http/reports';
import { createScraper, scrapeUnstarted } from './http/scrape';
import { describeReplica } from './presets/describe-replica';
import { ruleDefinitions } from './presets/load-rules';
import { waitQueuesFor } from './presets/wait-queues';
import { CLOSE_RULE } from './presets/shop/rules';
import { TIMER_RULE } from './presets/timers/rule';
import { checkReadiness } from './http/readiness';
import { Heartbeat } from './workers/heartbeat';
import { Lifecycle } from './workers/lifecycle';
import { Workers } from './workers/workers';

export interface ServiceOptions {
  environment: Environment;
  settings: Settings;
  applyMigrations: boolean;
  /** Whether it serves HTTP. */
  listens: boolean;
  /** Whether the metrics include the process's own. Their monitors cannot be stopped, so a library has none. */
  ownsProcess?: boolean;
  log: Log;
}

/** The service, as both the library and the command line run it. */
export function serviceOf(options: ServiceOptions): Lifecycle {
  return new Lifecycle((signal, onStarted) => runService(options, signal, onStarted));
}

/** Builds the parts, starts them in order and, at the signal, stops them in reverse. */
async function runService(
  options: ServiceOptions,
  signal: AbortSignal,
  onStarted: () => void,
): Promise<void> {
  const { environment, settings, applyMigrations, log } = options;
  const databaseUrl = requireDatabaseUrl(environment);
  const amqpUrls = settings.brokerOff ? undefined : requireAmqpUrls(environment);
  requireTokenBeyondLoopback(environment);
  const aborted = once(signal, 'abort');
  const metrics = createMetrics({ ofProcess: options.ownsProcess });
  const problems = new Problems(log);
  const { namespace } = settings;
  // Two pools, so that requests that wait for a locked row cannot take the connections that closing needs.
  const requestDb = openDatabase(databaseUrl, { namespace, share: CONNECTIONS.requestShare });
  const connections = connectionsFor(ruleDefinitions(requestDb, settings).length);
  const db = openDatabase(databaseUrl, { connections, namespace, share: 1 - CONNECTIONS.requestShare });
  let running: { workers: Workers; api: Api; scrape: () => Promise<string> } | undefined;
  let heartbeat: Heartbeat | undefined;
  const server: ServerParts = {
    tokens: environment,
    log,
    scrape: async () =>
      `${await (running?.scrape() ?? scrapeUnstarted(settings))}\n${await metrics.registry.metrics()}`,
    api: () => running?.api ?? { unavailable: 'The service is starting. /readyz says what it waits for.' },
    checkReadiness: async () =>
      running
        ? checkReadiness(running.workers, settings.sweepMs !== null, problems.list())
        : { ready: false, degraded: [...problems.list(), { part: 'service', reason: 'starting' }] },
  };
  const app = options.listens ? createServer(server) : undefined;
  try {
    if (app) await listen(app, environment, log);
    const prepare = () => prepareRules({ db, settings, applyMigrations, log });
    const rules = await onceDatabaseAnswers(prepare, problems, signal);
    if (!rules || signal.aborted) return;
    heartbeat = new Heartbeat(db, describeReplica(settings, rules.all, amqpUrls), problems);
    const waitQueues = waitQueuesFor(settings);
    const workers = new Workers({ amqpUrls, settings, db, rules, waitQueues, log, metrics, problems });
    const installation = { db, settings, rules: rules.all, unfit: [] };
    const link = workers.broker?.links.consuming;
    const reports = reportsOf({ installation, requestDb, link, environment });
    const api = { ...apiOf(workers, requestDb, rules, settings), reports, link };
    running = { workers, api, scrape: createScraper(installation, workers, log) };
    log.info({ rules: rules.all.map(({ name }) => name) }, 'started');
    onStarted();
    await aborted;
  } finally {
    await app?.close();
    await running?.workers.stop();
    await heartbeat?.stop();
    await Promise.all([db.close(), requestDb.close()]);
  }
}

function apiOf(workers: Workers, db: Database, rules: RuleSet, { shop }: Settings): Omit<Api, 'reports'> {
  const engine = { ...workers.engine, db };
  const schedule = workers.broker?.scheduler.schedule ?? (() => undefined);
  const { eventsStored } = workers;
  return {
    engine,
    rules,
    timers: { engine, rule: rules.get(TIMER_RULE), schedule },
    shop: shop
      ? { engine, settings: shop, closeRule: rules.get(CLOSE_RULE), schedule, eventsStored }
      : undefined,
  };
}
