import { ConfigError } from '../config/error';
import type { Settings } from '../config/settings';
import type { Database, Sql } from '../database/database';
import { bindRule } from '../rules/bind-rule';
import { resolveTable } from '../rules/resolve-names';
import type { Rule, RuleDefinition } from '../database/rule/rule';
import { RuleSet } from '../rules/rule-set';
import { shopRules } from './shop/rules';
import { timerRule } from './timers/rule';

/** The user's rules and the presets. Within one wake-up they fire in this order. */
export function ruleDefinitions(sql: Sql, { shop, rules }: Settings): RuleDefinition[] {
  if (shop && !sql.backend.hasBundledShop) {
    throw new ConfigError(
      `The bundled shop runs on Postgres only, and DATABASE_URL names ${sql.backend.dialect.product}.\n` +
        'Run "order-timeout init" to write a rule for your own tables, and leave "shop" out of the settings.',
    );
  }
  return [...(shop ? shopRules(shop, sql.own) : []), ...rules, timerRule(sql)];
}

/** Needs a migrated database. Throws a `FatalFinding` for the first rule that does not fit its tables. */
export async function loadRules(db: Database, settings: Settings): Promise<RuleSet> {
  const rules: Rule[] = [];
  for (const definition of ruleDefinitions(db, settings)) rules.push(await bindRule(db, definition));
  return ruleSetOf(db, settings, rules);
}

export async function ruleSetOf(sql: Sql, settings: Settings, rules: Rule[]): Promise<RuleSet> {
  const name = settings.shop ? sql.own.orders : (settings.defaultTable ?? settings.rules[0]?.table);
  const table = name === undefined ? undefined : await resolveTable(sql, 'defaultTable', name);
  return new RuleSet(
    rules,
    rules.filter((rule) => rule.table.oid === table?.oid),
    settings.messageId,
  );
}
