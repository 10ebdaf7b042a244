import { setTimeout as sleep } from 'node:timers/promises';
import { ConfigError } from '../config/error';
import type { Settings } from '../config/settings';
import type { Database } from '../database/database';
import { describeError, isContention, isUnavailable } from '../database/errors';
import { urlRemedy } from '../database/url-remedy';
import { checkIntent } from './doctor/check-intent';
import { admit } from './doctor/check-rows';
import { checkRules } from './doctor/check-rules';
import type { Log } from '../observe/log';
import type { Problems } from '../observe/problems';
import { describeFinding } from '../rules/finding';
import type { RuleSet } from '../rules/rule-set';
import { ruleSetOf } from '../presets/load-rules';

const RETRY_MS = 500;

export interface Preparation {
  db: Database;
  settings: Settings;
  applyMigrations: boolean;
  log: Log;
}

/** Migrates, checks the rules, and throws a `ConfigError` with every fatal finding. */
export async function prepareRules({ db, settings, applyMigrations, log }: Preparation): Promise<RuleSet> {
  const pending = await db.pendingMigrations();
  if (pending.length > 0) {
    if (!applyMigrations)
      throw new ConfigError(`Migrations are pending: ${pending.join(', ')}. Run "order-timeout migrate".`);
    log.info({ applied: await db.migrate() }, 'migrated');
  }
  const { rules, findings } = await checkRules(db, settings, true);
  const fatal = findings.filter(({ level }) => level === 'fatal');
  if (fatal.length > 0) throw new ConfigError(fatal.map(describeFinding).join('\n\n'));
  for (const { level, subject, message, fix } of [...checkIntent(settings), ...findings])
    if (level === 'warning') log.warn({ subject, fix }, message);
  for (const rule of rules) await admit(db, rule);
  return ruleSetOf(db, settings, rules);
}

/** Outwaits an outage, but not a wrong password or certificate. Resolves to nothing if the signal comes first. */
export async function onceDatabaseAnswers<T>(
  work: () => Promise<T>,
  problems: Problems,
  signal: AbortSignal,
): Promise<T | undefined> {
  while (!signal.aborted) {
    try {
      const result = await work();
      problems.report('postgres', undefined);
      return result;
    } catch (error) {
      const remedy = urlRemedy(error);
      if (remedy) throw new ConfigError(`DATABASE_URL: ${describeError(error)}. ${remedy}`);
      if (!isUnavailable(error) && !isContention(error)) throw error;
      problems.report('postgres', describeError(error));
      await sleep(RETRY_MS);
    }
  }
  return undefined;
}
