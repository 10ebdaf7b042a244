import { Command } from 'commander';
import { loadEnvironment, requireDatabaseUrl, type Environment } from '../config/environment';
import { loadSettings } from '../config/load-settings';
import type { Settings } from '../config/settings';
import type { Database } from '../database/database';
import { openDatabase } from '../database/open';

export interface Context {
  environment: Environment;
  settings: Settings;
}

/** A command whose help ends with examples. */
export function command(name: string, description: string, examples: string[]): Command {
  const lines = examples.map((example) => `  order-timeout ${example}`);
  return new Command(name).description(description).addHelpText('after', `\nExamples:\n${lines.join('\n')}`);
}

export function loadContext(invoked: Command): Context {
  const environment = loadEnvironment();
  const { config } = invoked.optsWithGlobals<{ config?: string }>();
  return { environment, settings: loadSettings(config, environment.variables) };
}

export async function withDatabase<T>(
  environment: Environment,
  work: (db: Database) => Promise<T>,
  namespace?: string,
): Promise<T> {
  const db = openDatabase(requireDatabaseUrl(environment), { connections: 2, namespace });
  try {
    return await work(db);
  } finally {
    await db.close();
  }
}
