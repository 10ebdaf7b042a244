import type { Command } from 'commander';
import { timestampOf } from '../admin/reports/timestamp';
import { ConfigError } from '../config/error';
import type { Rule } from '../database/rule/rule';
import type { Engine } from '../firing/engine';
import type { Reading } from '../firing/read-row';
import { loadRules } from '../presets/load-rules';
import type { RuleSet } from '../rules/rule-set';
import { withInstalled } from './connect';

export const RULE_OPTION = [
  '--rule <name>',
  'the rule, where the default table has several that close rows',
] as const;

/** Runs an act with an engine of the command's own. The running service sends the events that it stores. */
export function withRule(
  invoked: Command,
  name: string | undefined,
  work: (engine: Engine, rule: Rule) => Promise<void>,
): Promise<void> {
  return withInstalled(invoked, async (db, { settings }) => {
    const { webhooks, brokerOff } = settings;
    const observer = { fired: () => undefined, held: () => undefined };
    await work({ db, webhooks, brokerOff, observer }, chooseRule(await loadRules(db, settings), name));
  });
}

function chooseRule(rules: RuleSet, name: string | undefined): Rule {
  if (name !== undefined) {
    if (!rules.find(name)) throw new ConfigError(`--rule: ${rules.explainUnknown(name)}`);
    return rules.get(name);
  }
  const closing = rules.defaults.filter(({ action }) => action.type !== 'notify');
  const [only, another] = closing.length > 0 ? closing : rules.defaults;
  if (only && !another) return only;
  throw new ConfigError(
    `Name the rule with --rule. The rules are ${rules.all.map((rule) => rule.name).join(', ')}.`,
  );
}

export function rowJson(rule: Rule, id: string, { state, dueAtMs }: Pick<Reading, 'state' | 'dueAtMs'>) {
  return { rule: rule.name, id, state, dueAt: timestampOf(dueAtMs) };
}
