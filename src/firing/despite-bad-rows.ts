import { classify } from '../database/errors';
import { holdOf, mayBeEligible } from '../rules/conditions';
import type { Rule } from '../rules/rule';

/**
 * Runs a query over many rows of a rule. Where `when` raises on one of them, it runs the query again with a `when`
 * that is not asked of failed rows, and takes them to be eligible. That comes second, because fewer indexes serve it.
 * It still rejects on a row that has not been set aside yet.
 */
export async function despiteFailedRows<T>(rule: Rule, query: (rule: Rule) => Promise<T>): Promise<T> {
  try {
    return await query(rule);
  } catch (error) {
    if (classify(error) !== 'row') throw error;
    return query(sparingFailedRows(rule, rule.when));
  }
}

export function sparingFailedRows(rule: Rule, when: string): Rule {
  const failed = `${holdOf(rule, 'ot_hold.state')} = 'failed'`;
  const plain = mayBeEligible(rule);
  // The plain terms stand twice: bare for the index, and in the CASE so that `when` is asked only where they hold.
  const judged = `CASE WHEN (${plain}) IS NOT TRUE THEN false WHEN ${failed} THEN true ELSE ${when} END`;
  return { ...rule, when: `(${plain} AND ${judged})` };
}
