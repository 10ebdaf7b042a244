import type { Link } from '../../broker/link';
import { PublishError } from '../../broker/publish-error';
import { Publisher } from '../../broker/publisher';
import { firstHop, type WakeUp } from '../../broker/wake-up';
import type { Database } from '../../database/database';
import { arrayValue } from '../../database/sql-text';
import { ruleFailure } from '../reports/installation';
import { inRuleTransaction } from '../../rules/rule-transaction';
import { holdIsLive } from '../../firing/prune';
import type { Rule } from '../../rules/rule';

const CONFIRM_TIMEOUT_MS = 10_000;
const BATCH = 1000;

export interface RowSelection {
  /** Empty means every held row. */
  ids: string[];
  /** Also ask again about rows that the confirm endpoint said to skip. */
  skipped: boolean;
}

/** Ends the back-off of a rule's held rows. It fires nothing itself: the service judges each row afresh. */
export async function endBackOff(
  db: Database,
  rule: Rule,
  { ids, skipped }: RowSelection,
): Promise<WakeUp[]> {
  const states = ['failed', 'locked', 'unconfirmed', ...(skipped ? ['skipped'] : [])];
  const spellings = ids.flatMap((id) => [id, rule.id.normalize(id)]);
  const endWhere = (live: string): Promise<WakeUp[]> =>
    inRuleTransaction(db, rule, (tx) =>
      tx.rows<WakeUp>(
        `UPDATE order_timeout.holds ot_holds SET until = now()
         WHERE ot_holds.rule = $1 AND ot_holds.state::text = ANY($2::text[])
           AND (cardinality($3::text[]) = 0 OR ot_holds.row_id = ANY($3::text[])) AND ${live}
         RETURNING ot_holds.row_id AS id, ot_holds.rule`,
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

/** Resolves to why the wake-ups could not be published, if they could not. */
export async function wakeUpNow(link: Link, wakeUps: WakeUp[]): Promise<string | undefined> {
  if (link.problem !== undefined) return link.problem;
  const publisher = new Publisher(link);
  try {
    for (let start = 0; start < wakeUps.length; start += BATCH) {
      const batch = wakeUps.slice(start, start + BATCH);
      await Promise.all(
        batch.map((wakeUp) => publisher.publish(() => firstHop(wakeUp, undefined), CONFIRM_TIMEOUT_MS)),
      );
    }
    return undefined;
  } catch (error) {
    if (error instanceof PublishError) return error.message;
    throw error;
  } finally {
    await publisher.close(0);
  }
}
