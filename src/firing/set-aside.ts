import { classify } from '../database/errors';
import type { Rule } from '../database/rule/rule';
import { inRuleTransaction } from '../database/rule/rule-transaction';
import type { NewHolds } from '../database/store';
import { unjudged } from './despite-bad-rows';
import type { Engine } from './engine';

const MAX_REASON_LENGTH = 1000;

export const ROW_IS_LOCKED = 'another transaction has locked the row';

export function sameReason(ids: string[], reason: string): Map<string, string> {
  return new Map(ids.map((id) => [id, reason]));
}

/**
 * Writes a hold for each row, which says why it did not fire and keeps it out of every batch. The retrier takes it
 * when its back-off ends. Resolves to how many of the rows were still there to hold.
 */
export async function setAside(engine: Engine, rule: Rule, setback: NewHolds): Promise<number> {
  const [firstReason] = setback.reasons.values();
  if (firstReason === undefined) return 0;
  const reasons = new Map([...setback.reasons].map(([id, reason]) => [id, storable(reason)]));
  const write = (asked: Rule): Promise<number> =>
    inRuleTransaction(engine.db, asked, (tx) =>
      tx.backend.store.writeHolds(tx, asked, { ...setback, reasons }),
    );
  const count = await write(rule).catch((error: unknown) => {
    // The SQL of the deadline is itself what raises.
    if (classify(error) !== 'row') throw error;
    return write(unjudged(rule));
  });
  if (count > 0) engine.observer.held(rule, [...setback.reasons.keys()], setback.state, firstReason);
  return count;
}

function storable(reason: string): string {
  return reason.slice(0, MAX_REASON_LENGTH).replace(/[\0\p{Surrogate}]/gu, '');
}
