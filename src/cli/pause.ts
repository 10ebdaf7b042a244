import type { Command } from 'commander';
import { pause } from '../firing/pause';
import { withInstalled } from './connect';
import { command } from './context';
import { print, printJson } from './terminal';

export const pauseCommand = command(
  'pause',
  'Stop every replica from firing rules. It returns once the firings under way have ended.',
  ['pause'],
)
  .option('--json', 'print JSON')
  .action(async ({ json }: { json?: boolean }, invoked: Command) => {
    await withInstalled(invoked, pause);
    if (json) printJson({ paused: true });
    else
      print('Paused. Orders can still be placed and paid, and wake-ups wait until "order-timeout resume".');
  });
