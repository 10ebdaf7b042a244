import type { Database, Transaction } from '../../database/database';
import { describeError, isContention, isUnavailable, serverError } from '../../database/errors';
import { HiddenRowsError } from '../../database/rule/hidden-rows-error';
import type { Rule } from '../../database/rule/rule';
import { inRuleTransaction } from '../../database/rule/rule-transaction';
import type { Finding } from '../../rules/finding';

/** `serve` runs these checks too, and must start soon on a large table that lacks an index. */
const PROBE_MS = 3000;

/** A read-only transaction of the rule, whose statements are cut short. */
export function probe<T>(db: Database, rule: Rule, work: (tx: Transaction) => Promise<T>): Promise<T> {
  return inRuleTransaction(db, rule, work, {
    readOnly: true,
    lockTimeoutMs: PROBE_MS / 2,
    statementTimeoutMs: PROBE_MS,
  });
}

/** A test on the shop's rows that cannot finish says so, and stops nothing. */
export async function orUntested(subject: string, test: () => Promise<Finding[]>): Promise<Finding[]> {
  try {
    return await test();
  } catch (error) {
    const stops = isUnavailable(error) || isContention(error) || error instanceof HiddenRowsError;
    if (stops || !serverError(error)) throw error;
    const message = `it could not be tested on recent rows: ${describeError(error)}.`;
    return [
      {
        level: 'warning',
        subject,
        message,
        fix: 'Mend that and add any missing index, then run "doctor" again.',
      },
    ];
  }
}
