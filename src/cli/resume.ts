import type { Command } from 'commander';
import { resume } from '../admin/acts/pause';
import { MAX_BRAKE_ROWS } from '../config/brake-schema';
import { ConfigError } from '../config/error';
import { ruleDefinitions } from '../presets/load-rules';
import { reasonOption } from './act-options';
import { withInstalled } from './connect';
import { command } from './context';
import { requireKnownRule } from './known-rule';
import { print, printJson } from './terminal';

interface Flags {
  rule?: string;
  allow?: number;
  reason?: string;
  json?: boolean;
}

export const resumeCommand = command('resume', 'End a pause. Whatever fell due meanwhile fires now.', [
  'resume',
  'resume --rule close-unpaid',
  'resume --rule close-unpaid --allow 40000 --reason "the sale has ended"',
])
  .option('--rule <name>', 'end the pause of this rule, whether a person or its brake paused it')
  .option(
    '--allow <rows>',
    "let this many rows fire within an hour without the rule's brake counting them",
    readRows,
  )
  .addOption(reasonOption())
  .option('--json', 'print JSON')
  .action(({ rule, allow, reason, json }: Flags, invoked: Command) =>
    withInstalled(invoked, async (db, { settings }) => {
      if (rule !== undefined) await requireKnownRule(db, settings, rule);
      else if (allow !== undefined) throw new ConfigError('--allow: Applies to one rule. Add --rule.');
      if (
        allow !== undefined &&
        ruleDefinitions(db, settings).some(({ name, brake }) => name === rule && !brake)
      )
        throw new ConfigError(`--allow: The rule has no brake, so it needs no allowance. Leave it out.`);
      const { allPaused, pausedRules } = await resume(db, { rule, allow }, { via: 'cli', reason });
      if (json) {
        printJson({ paused: false, rule });
        return;
      }
      print(rule ? `Resumed ${rule}.` : 'Resumed.');
      if (allPaused) print('All rules are still paused. Run "order-timeout resume".');
      for (const name of pausedRules)
        print(`${name} is still paused. Run "order-timeout resume --rule ${name}".`);
    }),
  );

function readRows(text: string): number {
  if (/^\d+$/.test(text) && Number(text) <= MAX_BRAKE_ROWS) return Number(text);
  throw new ConfigError(`--allow: Must be a whole number of rows up to ${MAX_BRAKE_ROWS}, such as 40000.`);
}
