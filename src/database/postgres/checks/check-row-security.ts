import type { Remark } from '../../checks';
import type { Database } from '../../database';
import type { Rule } from '../../rule/rule';
import { findHiddenRows } from '../row-security/hidden-rows';
import { findSecuredTables } from '../row-security/read-catalog';
import { expectPolicies, readTableUses } from '../rule-transaction';

/** What the text of the rule, and of its views, functions and triggers, shows. Each firing checks the rest. */
export async function checkRowSecurity(db: Database, rule: Rule): Promise<Remark[]> {
  const uses = await readTableUses(db, rule);
  if ((await findSecuredTables(db, uses)).length === 0) return [];
  // Not left to the first refusal, which a function with an exception handler would swallow.
  await expectPolicies(db, rule);
  const certain = await findHiddenRows(
    db,
    uses.filter(({ doubtful }) => !doubtful),
  );
  if (certain.length > 0) return certain.map((each) => ({ level: 'fatal', ...each }));
  return (await findHiddenRows(db, uses)).map(({ message, fix }) => ({
    level: 'warning',

    message: `${message} A trigger or function of the rule names that table, and a firing that reads it will fail.`,
    fix,
  }));
}
