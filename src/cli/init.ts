import { writeFileSync } from 'node:fs';
import type { Command } from 'commander';
import { loadEnvironment } from '../config/environment';
import { ConfigError } from '../config/error';
import { DEFAULT_SETTINGS_FILE, findSettingsFiles } from '../config/load-settings';
import { type Advice, listAdvice } from '../admin/init/draft';
import { guessRule } from '../admin/init/guess-rule';
import { schemaComment, writeYaml } from '../admin/init/write-yaml';
import { command, withDatabase } from './context';
import { print, printJson } from './terminal';

interface Options {
  config?: string;
  table?: string;
  force?: boolean;
  json?: boolean;
}

export const initCommand = command('init', "Write a settings file from the shop's tables. Changes no data.", [
  'init',
  'init --table sales.booking --config booking.yml',
])
  .option('--table <name>', 'the table of orders (default: found by its name)')
  .option('--force', 'replace the settings file if it exists')
  .option('--json', 'print JSON')
  .action(async (_: unknown, invoked: Command) => {
    const { config, table, force = false, json } = invoked.optsWithGlobals<Options>();
    const file = config ?? findSettingsFiles()[0] ?? DEFAULT_SETTINGS_FILE;
    const rule = await withDatabase(loadEnvironment(), (db) => guessRule(db, table));
    save(file, schemaComment(file) + writeYaml(rule), force);

    const advice = listAdvice(rule);
    if (json) printJson({ file, advice });
    else report(file, advice);
  });

function report(file: string, advice: Advice[]): void {
  const flag = file === DEFAULT_SETTINGS_FILE ? '' : ` --config ${file}`;
  print(`Wrote ${file}.`);
  printAdvice(
    'Fill in these blanks, where no guess was safe:',
    advice.filter(({ blank }) => blank),
  );
  printAdvice(
    'Check these guesses:',
    advice.filter(({ blank }) => !blank),
  );
  print(`\nThen run:\n  order-timeout doctor${flag}\n  order-timeout serve --dry-run${flag}`);
}

function save(file: string, text: string, force: boolean): void {
  try {
    writeFileSync(file, text, { flag: force ? 'w' : 'wx' });
  } catch (error) {
    const { code, message } = error as NodeJS.ErrnoException;
    throw new ConfigError(
      code === 'EEXIST'
        ? `${file} exists. Add --force to replace it, or name another file with --config.`
        : `${file} cannot be written (${message}). Name another file with --config.`,
    );
  }
}

function printAdvice(heading: string, advice: Advice[]): void {
  if (advice.length > 0)
    print(['', heading, ...advice.map(({ path, text }) => `  ${path}: ${text}`)].join('\n'));
}
