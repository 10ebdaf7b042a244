import type { RuleDefinition } from '../../database/rule/rule';

/** Whether a report may say "not paid in time" of the rule's rows. Of any other rule it says only that it fired. */
export function closesUnpaid({ name, event, set, done, latePayment, release }: RuleDefinition): boolean {
  if ((set ?? done) === undefined) return false;
  if (latePayment || /unpaid|未支付|未付款/i.test(name)) return true;
  return event === undefined ? release.length > 0 : /^order\.(closed|cancell?ed|expired)$/.test(event);
}
