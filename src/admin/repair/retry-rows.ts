import type { Database } from '../../database/database';
import { arrayValue } from '../../database/sql-text';
import { holdIsLive } from '../../firing/prune';
import type { Rule } from '../../database/rule/rule';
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
  const states = ['failed', 'locked', 'unconfirmed', ...(skipped ? ['skipped'] : [])];
  const spellings = ids.flatMap((id) => [id, rule.id.normalize(id)]);
  const endWhere = (live: string): Promise<number> =>
    inRuleTransaction(db, rule, (tx) =>
      tx.run(
        `UPDATE ${rule.own.holds} ot_holds SET until = now()
         WHERE ot_holds.rule = $1 AND ot_holds.state::text = ANY($2::text[])
           AND (cardinality($3::text[]) = 0 OR ot_holds.row_id = ANY($3::text[])) AND ${live}`,
        rule.name,
        arrayValue(states),
        arrayValue(spellings),
      ),
    );
  return endWhere(holdIsLive(rule)).catch((error: unknown) => {
    // One row on which `when` still raises must not keep back the others, and a needless retry is harmless.
    ruleFailure(error);
    return endWhere('true');
  });
}
