#!/usr/bin/env node
import { Command } from 'commander';
import { ActRefusal } from '../admin/acts/act';
import { ConfigError } from '../config/error';
import { description, version } from '../config/manifest';
import { describeError, isUnavailable, serverError } from '../database/errors';
import { urlRemedy } from '../database/url-remedy';
import { doctorCommand } from './doctor';
import { explainCommand } from './explain';
import { fireCommand } from './fire';
import { initCommand } from './init';
import { listCommand } from './list';
import { migrateCommand } from './migrate';
import { parkedCommand } from './parked';
import { pauseCommand } from './pause';
import { postponeCommand } from './postpone';
import { resumeCommand } from './resume';
import { retryCommand } from './retry';
import { serveCommand } from './serve';
import { statusCommand } from './status';
import { printable } from './terminal';

const COMMANDS = [
  serveCommand,
  migrateCommand,
  initCommand,
  doctorCommand,
  statusCommand,
  listCommand,
  explainCommand,
  parkedCommand,
  retryCommand,
  postponeCommand,
  fireCommand,
  pauseCommand,
  resumeCommand,
];

const program = new Command('order-timeout')
  .description(description)
  .version(version)
  .option('--config <file>', 'the settings file (default: order-timeout.yml where it exists)')
  .configureHelp({ showGlobalOptions: true });
for (const command of COMMANDS) {
  program.addCommand(command.copyInheritedSettings(program));
  for (const subcommand of command.commands) subcommand.copyInheritedSettings(program);
}

// A reader such as `head` may leave before the output ends.
process.stdout.on('error', (error: NodeJS.ErrnoException) => {
  if (error.code !== 'EPIPE') throw error;
});

program.parseAsync().catch((error: unknown) => {
  process.stderr.write(`${printable(explain(error))}\n`);
  process.exitCode = 1;
});

function explain(error: unknown): string {
  if (error instanceof ConfigError || error instanceof ActRefusal) return error.message;
  const remedy = urlRemedy(error);
  if (remedy) return `DATABASE_URL: ${describeError(error)}. ${remedy}`;
  if (isUnavailable(error))
    return `${describeError(error)}\nCheck DATABASE_URL, and that the database is running.`;
  if (serverError(error)) return `The database answered: ${describeError(error)}`;
  return error instanceof Error ? (error.stack ?? error.message) : String(error);
}
