import { InvalidArgumentError, Option, type Command } from 'commander';
import { ConfigError } from '../config/error';
import { createLog, type Log } from '../observe/log';
import { serviceOf } from '../service';
import { runDry } from './dry-run';
import { capHeap } from './cap-heap';
import { command, loadContext } from './context';

/** Under the ten seconds that Docker waits before it kills. */
const STOP_DEADLINE_MS = 9000;
/** Their stock rows are locked for the length of the trial. */
const MOST_EFFECT_ROWS = 50;

interface Flags {
  migrate: boolean;
  dryRun?: boolean;
  once?: boolean;
  effects?: number;
}

export const serveCommand = command('serve', 'Migrate, declare the queues, and fire rules until stopped.', [
  'serve',
  'serve --config shop.yml --no-migrate',
  'serve --dry-run --once',
  'serve --dry-run --effects 5',
])
  .option('--no-migrate', 'do not apply pending migrations')
  .option('--dry-run', 'report what would fire, and change nothing')
  .option('--once', 'with --dry-run: report once, then exit')
  .addOption(
    new Option('--effects [rows]', 'with --dry-run: fire a few rows, print what changed, roll back, and exit')
      .preset('3')
      .argParser(readRows),
  )
  .action(async ({ migrate, dryRun, once = false, effects }: Flags, invoked: Command) => {
    capHeap();
    if (once && !dryRun) throw new ConfigError('--once goes with --dry-run.');
    if (effects && !dryRun) throw new ConfigError('--effects goes with --dry-run.');
    const context = loadContext(invoked);
    const log = createLog(context.environment.logLevel);
    const signal = stopSignal(log);
    if (dryRun) await runDry({ ...context, log, once, effects }, signal);
    else
      await serviceOf({
        ...context,
        log,
        applyMigrations: migrate,
        listens: true,
        ownsProcess: true,
      }).runUntil(signal);
    log.info('stopped');
  });

function readRows(typed: string): number {
  if (/^[1-9]\d*$/.test(typed) && Number(typed) <= MOST_EFFECT_ROWS) return Number(typed);
  throw new InvalidArgumentError(`Give a number of rows from 1 to ${MOST_EFFECT_ROWS}.`);
}

/** Exiting at any moment is safe: Postgres rolls back, and RabbitMQ redelivers. */
function stopSignal(log: Log): AbortSignal {
  const stop = new AbortController();
  const onSignal = (signal: string): void => {
    if (stop.signal.aborted) return;
    log.info({ signal }, 'stopping');
    stop.abort();
    setTimeout(() => {
      log.error({ deadlineMs: STOP_DEADLINE_MS }, 'did not stop in time');
      process.exit(1);
    }, STOP_DEADLINE_MS).unref();
  };
  process.on('SIGINT', onSignal).on('SIGTERM', onSignal);
  return stop.signal;
}
