import type { Command } from 'commander';
import { noSuchRow } from '../admin/acts/lock-row';
import { postpone, unpostpone, type Delay } from '../admin/acts/postpone';
import { timestampOf } from '../admin/reports/timestamp';
import { formatDuration, MAX_DEADLINE_MS, parseDuration } from '../config/duration';
import { ConfigError, quote } from '../config/error';
import { parseTime } from '../config/time';
import { readRow, type Reading } from '../firing/read-row';
import { rowJson, RULE_OPTION, withRule } from './act-on-row';
import { reasonOption } from './act-options';
import { command } from './context';
import { roughly } from './table';
import { print, printJson } from './terminal';

interface Flags {
  by?: number;
  until?: Date;
  forever?: boolean;
  undo?: boolean;
  rule?: string;
  reason?: string;
  json?: boolean;
}

export const postponeCommand = command('postpone', 'Give one row more time, or exempt it from a rule.', [
  'postpone A-1001 --by 10m --reason "the bank is slow"',
  'postpone A-1001 --until 2027-01-04T09:00:00+01:00',
  'postpone A-1001 --forever --rule close-unpaid',
  'postpone A-1001 --undo',
])
  .argument('<id>', "the row's id")
  .option('--by <duration>', 'add this to the deadline, or to the present if that has passed', parseDuration)
  .option('--until <time>', 'the new deadline, with its offset', parseTime)
  .option('--forever', 'never fire for this row')
  .option('--undo', 'take the postponement back')
  .option(...RULE_OPTION)
  .addOption(reasonOption())
  .option('--json', 'print JSON')
  .action((id: string, flags: Flags, invoked: Command) => {
    const delay = delayOf(flags);
    return withRule(invoked, flags.rule, async (engine, rule) => {
      const origin = { via: 'cli', reason: flags.reason } as const;
      let done = '';
      if (delay) await postpone(engine, rule, id, delay, origin);
      else if (await unpostpone(engine, rule, id, origin)) done = 'The postponement is taken back. ';
      else done = 'There was no postponement. ';
      const reading = await readRow(engine, rule, id);
      if (!reading) throw noSuchRow(rule, id);
      if (flags.json) printJson(rowJson(rule, id, reading));
      else print(`${done}${rule.name} ${describe(quote(id), reading)}.`);
    });
  });

/** Nothing for `--undo`. */
function delayOf({ by, until, forever, undo }: Flags): Delay | undefined {
  if ([by, until, forever, undo].filter((flag) => flag !== undefined).length !== 1)
    throw new ConfigError('Give exactly one of --by, --until, --forever and --undo.');
  if (by === 0) throw new ConfigError('--by: Must be longer than zero.');
  if ((by ?? Number(until) - Date.now()) > MAX_DEADLINE_MS)
    throw new ConfigError(
      `A postponement can last ${formatDuration(MAX_DEADLINE_MS)} at most. Use --forever.`,
    );
  if (by !== undefined) return { byMs: by };
  if (until) return { until };
  return forever ? { forever: true } : undefined;
}

function describe(id: string, { state, dueAtMs, nowMs }: Reading): string {
  if (state === 'waiting' && dueAtMs !== null)
    return `fires for ${id} at ${timestampOf(dueAtMs)}, in ${roughly(dueAtMs - nowMs)}`;
  if (state === 'fired') return `has fired for ${id}`;
  return state === 'skipped' || state === 'ineligible'
    ? `leaves ${id} alone`
    : `fires for ${id} as soon as it can`;
}
