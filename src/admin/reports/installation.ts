import type { Settings } from '../../config/settings';
import type { Database, Sql } from '../../database/database';
import { describeError, isUnavailable } from '../../database/errors';
import type { Rule, RuleDefinition } from '../../database/rule/rule';
import { inRuleTransaction } from '../../database/rule/rule-transaction';
import { ruleDefinitions } from '../../presets/load-rules';
import { bindRule } from '../../rules/bind-rule';
import { FatalFinding } from '../../rules/finding';

/** A report gives up on a slow or locked table, and says so, rather than add to its load. */
export const STATEMENT_TIMEOUT_MS = 3000;

/** What a report is about. */
export interface Installation {
  db: Database;
  settings: Settings;
  rules: readonly Rule[];
  /** Rules that no longer fit their tables. */
  unfit: { definition: RuleDefinition; error: string }[];
}

/** Runs SQL that holds a rule's `when`, which is the user's and can raise. */
export function queryRule<Row>(db: Database, rule: Rule, text: string, ...values: unknown[]): Promise<Row[]> {
  return inReport(db, rule, (tx) => tx.rows<Row>(text, ...values));
}

export function inReport<T>(db: Database, rule: Rule, work: (tx: Sql) => Promise<T>): Promise<T> {
  return inRuleTransaction(db, rule, work, {
    readOnly: true,
    statementTimeoutMs: STATEMENT_TIMEOUT_MS,
  });
}

/** The text of a failure that concerns one rule. A failure of the database itself is thrown again. */
export function ruleFailure(error: unknown): string {
  if (isUnavailable(error)) throw error;
  return describeError(error);
}

/** Unlike `loadRules`, it goes on past a rule that does not fit: that is when a report is needed. */
export async function loadInstallation(db: Database, settings: Settings): Promise<Installation> {
  const rules: Rule[] = [];
  const unfit: Installation['unfit'] = [];
  for (const definition of ruleDefinitions(db, settings)) {
    try {
      rules.push(await bindRule(db, definition));
    } catch (error) {
      const text = error instanceof FatalFinding ? error.finding.message : ruleFailure(error);
      unfit.push({ definition, error: text });
    }
  }
  return { db, settings, rules, unfit };
}
