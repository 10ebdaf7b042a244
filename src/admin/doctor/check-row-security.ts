import type { Database } from '../../database/database';
import type { Finding } from '../../rules/finding';
import { findHiddenRows, type HiddenRows } from '../../database/postgres/row-security/hidden-rows';
import { findSecuredTables } from '../../database/postgres/row-security/read-catalog';
import type { Rule } from '../../database/rule/rule';
import { expectPolicies, readTableUses } from '../../database/postgres/rule-transaction';

/** What the text of the rule, and of its views, functions and triggers, shows. Each firing checks the rest. */
export async function checkRowSecurity(db: Database, rule: Rule): Promise<Finding[]> {
  const uses = await readTableUses(db, rule);
  if ((await findSecuredTables(db, uses)).length === 0) return [];
  // Not left to the first refusal, which a function with an exception handler would swallow.
  await expectPolicies(db, rule);
  const certain = await findHiddenRows(
    db,
    uses.filter(({ doubtful }) => !doubtful),
  );
  if (certain.length > 0) return hiddenRowsFindings(rule.name, certain);
  return (await findHiddenRows(db, uses)).map(({ message, fix }) => ({
    level: 'warning',
    subject: `rules.${rule.name}`,
    message: `${message} A trigger or function of the rule names that table, and a firing that reads it will fail.`,
    fix,
  }));
}

export function hiddenRowsFindings(rule: string, hidden: HiddenRows[]): Finding[] {
  return hidden.map((each) => ({ level: 'fatal', subject: `rules.${rule}`, ...each }));
}
