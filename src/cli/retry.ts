import type { Command } from 'commander';
import { parseDuration } from '../config/duration';
import { ConfigError, quote } from '../config/error';
import { repairs } from '../admin/acts/repair';
import { loadRules } from '../presets/load-rules';
import { reasonOption } from './act-options';
import { withInstalled } from './connect';
import { command } from './context';
import { countOf } from './table';
import { print, printJson } from './terminal';

interface Flags {
  reason?: string;
  json?: boolean;
}

const rows = command('rows', 'Try failed and blocked rows now, without waiting out their back-off.', [
  'retry rows',
  'retry rows A-1001 A-1002 --rule close-unpaid',
  'retry rows A-1001 --skipped',
])
  .argument('[ids...]', 'only these rows')
  .option('--rule <name>', 'only this rule')
  .option('--skipped', 'also ask again where the confirm endpoint said "skip"')
  .addOption(reasonOption())
  .option('--json', 'print JSON')
  .action((ids: string[], flags: Flags & { rule?: string; skipped?: boolean }, invoked: Command) =>
    withInstalled(invoked, async (db, { settings }) => {
      const { json, reason, rule: name, skipped = false } = flags;
      const rules = await loadRules(db, settings);
      if (name !== undefined && !rules.find(name))
        throw new ConfigError(`--rule: ${rules.explainUnknown(name)}`);
      const chosen = name === undefined ? rules.all : [rules.get(name)];
      const count = await repairs(db, { via: 'cli', reason }).retryRows(chosen, { ids, skipped });
      report(count, ['row', 'rows'], { json });
    }),
  );

const webhooks = command('webhooks', 'Send failed and backing-off webhook deliveries now.', [
  'retry webhooks',
  'retry webhooks erp',
])
  .argument('[name]', 'only this webhook')
  .addOption(reasonOption())
  .option('--json', 'print JSON')
  .action((name: string | undefined, flags: Flags, invoked: Command) =>
    withInstalled(invoked, async (db, { settings }) => {
      const names = settings.webhooks.map((webhook) => webhook.name);
      if (name !== undefined && !names.includes(name)) {
        const known =
          names.length > 0 ? `The webhooks are ${names.join(', ')}.` : 'They have none: check --config.';
        throw new ConfigError(`The settings have no webhook ${quote(name)}. ${known}`);
      }
      report(
        await repairs(db, { via: 'cli', reason: flags.reason }).retryWebhooks(
          name === undefined ? names : [name],
        ),
        ['delivery', 'deliveries'],
        flags,
      );
    }),
  );

const events = command('events', 'Publish again the events for which no queue was bound. Bind one first.', [
  'retry events',
  'retry events --type order.closed --within 2h',
])
  .option('--type <type>', 'only events of this type')
  .option('--within <duration>', 'only events that are at most this old', parseDuration)
  .addOption(reasonOption())
  .option('--json', 'print JSON')
  .action((flags: Flags & { type?: string; within?: number }, invoked: Command) =>
    withInstalled(invoked, async (db, { settings }) => {
      if (settings.brokerOff)
        throw new ConfigError(
          'The settings say "broker: off", so no event is published. For webhooks, run "order-timeout retry webhooks".',
        );
      report(
        await repairs(db, { via: 'cli', reason: flags.reason }).retryEvents({
          type: flags.type,
          withinMs: flags.within,
        }),
        ['event', 'events'],
        flags,
      );
    }),
  );

export const retryCommand = command('retry', 'Have the service try rows, webhooks or events again.', [
  'retry rows',
  'retry webhooks',
  'retry events',
])
  .addCommand(rows)
  .addCommand(webhooks)
  .addCommand(events);

function report(retried: number, nouns: [string, string], { json }: Flags): void {
  if (json) printJson({ retried });
  else print(`${countOf(retried, ...nouns)} will be tried again.`);
}
