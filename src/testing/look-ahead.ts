import type { Rule } from '../database/rule/rule';

/** The rule with each deadline reached `aheadMs` early. No setting or request leads here, so a service cannot. */
export function lookAhead(rule: Rule, aheadMs: number): Rule {
  const { deadline, dialect } = rule;
  const reachedBy = (instant: string): string =>
    deadline.reachedBy(`(${instant} + ${dialect.intervalMs(aheadMs)})`);
  // A suite closes orders far faster than a shop does.
  const definition = { ...rule.definition, brake: undefined };
  return { ...rule, definition, deadline: { ...deadline, reachedBy } };
}
