import { once } from 'node:events';
import { requireDatabaseUrl, requireTokenBeyondLoopback, type Environment } from '../config/environment';
import { ConfigError } from '../config/error';
import type { Settings } from '../config/settings';
import type { Database } from '../database/database';
import { openDatabase } from '../database/open';
import { checkRules } from '../admin/doctor/check-rules';
import { createServer } from '../http/server';
import type { Log } from '../observe/log';
import { createMetrics } from '../observe/metrics';
import { Problems } from '../observe/problems';
import { describeFinding } from '../rules/finding';
import { Loop } from '../workers/loop';
import { DryRun } from '../admin/dry-run';
import { listen } from '../http/listen';
import { onceDatabaseAnswers } from '../admin/prepare-rules';
import { printEffects } from './print-effects';
import { formatFinding } from './doctor';
import { print } from './terminal';

const DEFAULT_INTERVAL_MS = 5000;

export interface DryRunOptions {
  environment: Environment;
  settings: Settings;
  log: Log;
  once: boolean;
  /** On how many rows of each rule to show the effects. */
  effects?: number;
}

/** Reports rows as they fall due. It commits nothing to Postgres: no migration, no broker, no call to a hook. */
export async function runDry(options: DryRunOptions, signal: AbortSignal): Promise<void> {
  const db = openDatabase(requireDatabaseUrl(options.environment), { namespace: options.settings.namespace });
  try {
    if (options.effects) await showEffects(await prepare(db, options), options.effects);
    else if (options.once) await (await prepare(db, options)).report();
    else await watch(db, options, signal);
  } finally {
    await db.close();
  }
}

async function showEffects(dryRun: DryRun, rows: number): Promise<void> {
  for await (const effects of dryRun.effects(rows)) {
    printEffects(effects);
    if (effects.trials.some((trial) => 'failed' in trial)) process.exitCode = 1;
  }
}

async function watch(db: Database, options: DryRunOptions, signal: AbortSignal): Promise<void> {
  const { environment, settings, log } = options;
  requireTokenBeyondLoopback(environment);
  const problems = new Problems(log);
  const { registry } = createMetrics({ ofProcess: true });
  let reported = false;
  const app = createServer({
    tokens: environment,
    log,
    scrape: () => registry.metrics(),
    api: () => ({ unavailable: 'This is a dry run, which takes no requests.' }),
    checkReadiness: () =>
      Promise.resolve({
        ready: reported && problems.list().length === 0,
        degraded: [...problems.list(), { part: 'firing', reason: 'this is a dry run' }],
      }),
  });
  try {
    await listen(app, environment, log);
    const dryRun = await onceDatabaseAnswers(() => prepare(db, options), problems, signal);
    if (!dryRun || signal.aborted) return;
    const loop = new Loop('dry run', settings.sweepMs ?? DEFAULT_INTERVAL_MS, problems, async () => {
      await dryRun.report();
      reported = true;
      return false;
    });
    await once(signal, 'abort');
    await loop.stop();
  } finally {
    await app.close();
  }
}

/** A rule that `serve` would refuse for its old rows is still listed: seeing them is how one chooses `since`. */
async function prepare(db: Database, { settings, log, effects }: DryRunOptions): Promise<DryRun> {
  const migrated = (await db.pendingMigrations()).length === 0;
  const { rules, findings } = await checkRules(db, settings, migrated);
  const broken = findings.filter(({ level, subject }) => level === 'fatal' && !subject.endsWith('.since'));
  if (broken.length > 0) throw new ConfigError(broken.map(describeFinding).join('\n\n'));
  for (const finding of findings.filter(({ level }) => level !== 'ok')) {
    const { level, subject, message, fix } = finding;
    if (effects) print(formatFinding(finding));
    else log.warn({ subject, fix, stopsServe: level === 'fatal' }, message);
  }
  return new DryRun(db, rules, migrated, log);
}
