import { ConfigError, quote } from '../config/error';
import type { Settings } from '../config/settings';
import type { Database } from '../database/database';
import { readLiveReplicas } from '../database/replicas';
import { readRulePauses } from '../firing/rule-pauses';
import { ruleDefinitions } from '../presets/load-rules';

/**
 * Refuses a mistyped name. It binds no rule, so a broken one can be paused, and it also knows the rules of running
 * replicas, whose settings may be in an application's code.
 */
export async function requireKnownRule(db: Database, settings: Settings, name: string): Promise<void> {
  const running = (await readLiveReplicas(db)).flatMap(({ rules }) => rules);
  const names = new Set([...running, ...ruleDefinitions(db, settings)].map((rule) => rule.name));
  if (names.has(name) || (await readRulePauses(db)).has(name)) return;
  throw new ConfigError(`--rule: There is no rule ${quote(name)}. The rules are ${[...names].join(', ')}.`);
}
