import { intervalMs } from '../database/sql-text';
import type { Rule } from '../rules/rule';

/** The rule with each deadline reached `aheadMs` early. No setting or request leads here, so a service cannot. */
export function lookAhead(rule: Rule, aheadMs: number): Rule {
  const { deadline } = rule;
  const reachedBy = (instant: string): string => deadline.reachedBy(`(${instant} + ${intervalMs(aheadMs)})`);
  return { ...rule, deadline: { ...deadline, reachedBy } };
}
