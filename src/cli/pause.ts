import type { Command } from 'commander';
import { pause } from '../admin/acts/pause';
import { reasonOption } from './act-options';
import { withInstalled } from './connect';
import { command } from './context';
import { requireKnownRule } from './known-rule';
import { print, printJson } from './terminal';

interface Flags {
  rule?: string;
  reason?: string;
  json?: boolean;
}

export const pauseCommand = command(
  'pause',
  'Stop every replica from firing one rule, or all. It returns once the firings under way have ended.',
  ['pause', 'pause --rule close-unpaid --reason "the gateway is down"'],
)
  .option('--rule <name>', 'only this rule')
  .addOption(reasonOption())
  .option('--json', 'print JSON')
  .action(({ rule, reason, json }: Flags, invoked: Command) =>
    withInstalled(invoked, async (db, { settings }) => {
      if (rule !== undefined) await requireKnownRule(db, settings, rule);
      await pause(db, rule, { via: 'cli', reason });
      if (json) printJson({ paused: true, rule });
      else if (rule) print(`Paused ${rule}. Its rows wait until "order-timeout resume --rule ${rule}".`);
      else
        print('Paused. Orders can still be placed and paid, and wake-ups wait until "order-timeout resume".');
    }),
  );
