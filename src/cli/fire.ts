import type { Command } from 'commander';
import { fireNow } from '../admin/acts/fire-now';
import { quote } from '../config/error';
import { readRow } from '../firing/read-row';
import { rowJson, RULE_OPTION, withRule } from './act-on-row';
import { reasonOption } from './act-options';
import { command } from './context';
import { print, printJson } from './terminal';

interface Flags {
  rule?: string;
  reason?: string;
  json?: boolean;
}

export const fireCommand = command(
  'fire',
  'Fire a rule for one row now, ahead of its deadline. A row that does not meet "when" is left alone.',
  ['fire A-1001 --reason "the buyer asked to cancel"', 'fire A-1001 --rule close-unpaid'],
)
  .argument('<id>', "the row's id")
  .option(...RULE_OPTION)
  .addOption(reasonOption())
  .option('--json', 'print JSON')
  .action((id: string, { rule: name, reason, json }: Flags, invoked: Command) =>
    withRule(invoked, name, async (engine, rule) => {
      const fired = (await fireNow(engine, rule, id, { via: 'cli', reason })) === 'fired';
      if (json) {
        const dueAtMs = (await readRow(engine, rule, id))?.dueAtMs ?? null;
        printJson(rowJson(rule, id, { state: fired ? 'fired' : 'blocked', dueAtMs }));
      } else if (fired) print(`${rule.name} has fired for ${quote(id)}.`);
      else
        print(
          `The shop's endpoint is still at work on ${quote(id)}. "order-timeout explain" shows how it ends.`,
        );
    }),
  );
