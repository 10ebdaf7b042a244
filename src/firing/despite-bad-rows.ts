import { classify } from '../database/errors';
import { holdOf, mayBeEligible } from '../database/rule/conditions';
import type { Deadline } from '../database/rule/deadline';
import type { Rule } from '../database/rule/rule';

/** Stands in for a deadline whose SQL raises: the row counts as due, and its hold is kept under a value that none has. */
function unknownDeadline({ dialect }: Rule): Deadline {
  return {
    column: { name: 'unknown', sql: '(0 + 0)', type: 'integer' },
    readsOtherRows: false,
    dueMs: dialect.epochMs(dialect.now),
    value: '-100000000000000000000000',
    reachedBy: () => 'true',
    notBefore: () => 'true',
  };
}

/**
 * Runs a query over many rows of a rule. Where the shop's SQL raises on one of them, it runs the query again without
 * asking that of failed rows. That comes second, because fewer indexes serve it. It still rejects on a row that has
 * not been set aside yet.
 */
export async function despiteFailedRows<T>(rule: Rule, query: (rule: Rule) => Promise<T>): Promise<T> {
  try {
    return await query(rule);
  } catch (error) {
    if (classify(error) !== 'row') throw error;
    return query(sparingFailedRows(rule));
  }
}

/** The rule without any of the shop's SQL that can raise. It takes in at least the rows that the rule does. */
export function unjudged(rule: Rule): Rule {
  return {
    ...rule,
    when: mayBeEligible(rule),
    deadline: isComputed(rule) ? unknownDeadline(rule) : rule.deadline,
  };
}

/** The rule, taking failed rows to be eligible without asking. So it does skipped ones, which are never marked as failed. */
export function sparingFailedRows(rule: Rule): Rule {
  const spared = { ...rule, deadline: isComputed(rule) ? sparingDeadline(rule) : rule.deadline };
  // The plain terms stand twice: bare for the index, and in the CASE so that `when` is asked only where they hold.
  return { ...spared, when: `(${mayBeEligible(rule)} AND ${unlessFailed(spared, 'true', rule.when)})` };
}

function sparingDeadline(rule: Rule): Deadline {
  const [{ deadline }, unknown] = [rule, unknownDeadline(rule)];
  const spare = (ifFailed: string, otherwise: string) => unlessFailed(unjudged(rule), ifFailed, otherwise);
  return {
    ...deadline,
    column: { ...deadline.column, sql: spare('NULL', deadline.column.sql) },
    dueMs: spare(unknown.dueMs, deadline.dueMs),
    value: rule.dialect.overRow(rule.table, spare(unknown.value, deadline.value)),
    reachedBy: (instant) => spare('true', deadline.reachedBy(instant)),
    notBefore: (instant) => spare('true', deadline.notBefore(instant)),
  };
}

function unlessFailed(rule: Rule, ifFailed: string, otherwise: string): string {
  return `(CASE WHEN (${mayBeEligible(rule)}) IS NOT TRUE THEN NULL
                WHEN ${holdOf(rule, 'ot_hold.state')} IN ('failed', 'skipped') THEN ${ifFailed} ELSE ${otherwise} END)`;
}

function isComputed({ definition: { due } }: Rule): boolean {
  return due.sql !== undefined || due.offset !== undefined;
}
