import { InvalidArgumentError, Option, type Command } from 'commander';
import { DEFAULT_LIMIT, findFilterConflict, listRows, MAX_LIMIT } from '../admin/lists/list-rows';
import { CursorError } from '../admin/lists/source';
import { LIST_STATES, type ListState, type RowList } from '../admin/reports/list-schema';
import { parseDuration } from '../config/duration';
import { ConfigError } from '../config/error';
import { RULE_OPTION, withRule } from './act-on-row';
import { command } from './context';
import { printTable } from './table';
import { print, printJson } from './terminal';

interface Flags {
  rule?: string;
  dueWithin?: number;
  firedWithin?: number;
  state?: ListState;
  limit: number;
  cursor?: string;
  json?: boolean;
}

export const listCommand = command(
  'list',
  "List a rule's rows: by default those that are due within an hour. It fires nothing.",
  ['list --due-within 10m', 'list --fired-within 1h', 'list --rule close-unpaid --state stuck'],
)
  .option(...RULE_OPTION)
  .option('--due-within <duration>', 'rows that are due, or will be within this time', parseDuration)
  .option('--fired-within <duration>', 'rows that fired within this time', parseDuration)
  .addOption(new Option('--state <state>', 'rows in this state').choices(LIST_STATES))
  .option('--limit <count>', 'how many to show', readLimit, DEFAULT_LIMIT)
  .option('--cursor <cursor>', 'go on after the page that gave this')
  .option('--json', 'print JSON')
  .action((flags: Flags, invoked: Command) => {
    const request = { ...flags, dueWithinMs: flags.dueWithin, firedWithinMs: flags.firedWithin };
    const conflict = findFilterConflict(request);
    if (conflict) throw new ConfigError(conflict);
    return withRule(invoked, flags.rule, async ({ db }, rule) => {
      const page = await listRows({ db, rule }, request).catch((error: unknown) => {
        throw error instanceof CursorError ? new ConfigError(`--cursor: ${error.message}`) : error;
      });
      if (flags.json) printJson(page);
      else printPage(rule.name, page);
    });
  });

function readLimit(text: string): number {
  if (/^[1-9]\d*$/.test(text) && Number(text) <= MAX_LIMIT) return Number(text);
  throw new InvalidArgumentError(`Must be a whole number from 1 to ${MAX_LIMIT}.`);
}

function printPage(rule: string, { rows, next }: RowList): void {
  print(rows.length > 0 || next ? `Rows of ${rule}:` : `${rule} has no such rows.`);
  printTable(
    ['id', 'state', 'due', 'fired', 'data', 'reason'],
    rows.map(({ id, state, dueAt, firedAt, data, reason }) => [
      id,
      state,
      dueAt,
      firedAt,
      data && JSON.stringify(data),
      reason,
    ]),
  );
  if (next) print(`\nFor more, add --cursor ${next}`);
}
