import type { Database } from '../../database/database';
import { isPostponement } from '../../database/rule/postponement';
import type { Rule } from '../../database/rule/rule';
import { findLiveHolds, pagesOfHolds } from '../../firing/live-holds';
import { inRuleTransaction } from '../../database/rule/rule-transaction';
import { ruleFailure } from '../reports/installation';

export interface RowSelection {
  /** Empty means every held row. */
  ids: string[];
  /** Also ask again about rows that the confirm endpoint said to skip. */
  skipped: boolean;
}

/** Ends the back-off of a rule's held rows, and resolves to their number. The service's retrier then takes them. */
export async function endBackOff(db: Database, rule: Rule, { ids, skipped }: RowSelection): Promise<number> {
  const { byKey, oneOf, list, now } = rule.dialect;
  const held = `state IN ('failed', 'locked', 'unconfirmed'${skipped ? `, 'skipped'` : ''}) AND NOT ${isPostponement(rule.dialect, rule.own.holds)}`;
  const spellings = ids.map((id) => rule.id.normalize(id) ?? id);
  let count = 0;
  for await (const page of ids.length > 0 ? [spellings] : pagesOfHolds(db, rule, held)) {
    const live = await inRuleTransaction(db, rule, (tx) => findLiveHolds(tx, rule, page), {
      readOnly: true,
    }).catch((error: unknown) => {
      // One row on which `when` still raises must not keep back the others, and a needless retry is harmless.
      ruleFailure(error);
      return page;
    });
    count += await db.run(
      `UPDATE ${byKey(rule.own.holds)} SET until = ${now} WHERE rule = $1 AND ${oneOf('row_id', '$2', 'text')} AND ${held}`,
      rule.name,
      list(live),
    );
  }
  return count;
}
