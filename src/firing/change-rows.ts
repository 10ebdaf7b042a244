import type { Sql } from '../database/database';
import type { Changed } from '../database/firing-values';
import type { Rule } from '../database/rule/rule';

/** These rows cannot fire, for the reason in the message. The others of their batch can. */
export class RowsError extends Error {
  constructor(
    readonly ids: string[],
    message: string,
  ) {
    super(message);
  }
}

/**
 * Applies `set` to those of the locked rows that meet the verdict, or claims their markers. This statement
 * must follow the one that took the locks: only a later snapshot sees a payment committed in between.
 */
export async function changeRows(tx: Sql, rule: Rule, ids: string[], verdict: string): Promise<Changed> {
  const changed = await tx.backend.firing.change(tx, rule, ids, verdict);
  if (changed.rows.length < ids.length) {
    const done = new Set(changed.rows.map(({ id }) => id));
    const others = ids.filter((id) => !done.has(id));
    await refuseRows(tx, rule, others, verdict, 'a trigger or a policy of its table skipped the change.');
  }
  return changed;
}

/** Such rows would fire, and release, for ever. */
export function requireIneligible(tx: Sql, rule: Rule, ids: string[]): Promise<void> {
  const reason = '"set" leaves "when" true, so the rule would fire for ever. The change was rolled back.';
  return refuseRows(tx, rule, ids, rule.when, reason);
}

async function refuseRows(
  tx: Sql,
  rule: Rule,
  ids: string[],
  condition: string,
  reason: string,
): Promise<void> {
  const refused = await tx.backend.firing.findMeeting(tx, rule, ids, condition);
  if (refused.length > 0) throw new RowsError(refused, reason);
}
