import { z } from 'zod';
import { noSuchRow } from '../admin/acts/lock-row';
import { timestampOf } from '../admin/reports/timestamp';
import type { Rule } from '../database/rule/rule';
import type { Engine } from '../firing/engine';
import { readRow, ROW_STATES, type Reading } from '../firing/read-row';
import type { RuleSet } from '../rules/rule-set';
import { countdown, countdownOf, timestamp } from './fields';
import { HttpProblem } from './problem';

/** Where a row stands with a rule. */
export const rowAnswer = z.object({ state: z.enum(ROW_STATES), dueAt: timestamp.nullable(), ...countdown });

export function findRule(rules: RuleSet, name: string): Rule {
  const rule = rules.find(name);
  if (!rule) throw new HttpProblem(404, 'rule_not_found', rules.explainUnknown(name));
  return rule;
}

/** It fires the row first if it is overdue. */
export async function readAnswer(
  engine: Engine,
  rule: Rule,
  id: string,
): Promise<z.output<typeof rowAnswer>> {
  const reading = await readRow(engine, rule, id);
  if (!reading) throw noSuchRow(rule, id);
  return answerOf(reading);
}

export function answerOf({ state, dueAtMs, nowMs }: Reading): z.output<typeof rowAnswer> {
  const running =
    state === 'waiting' || ((state === 'ineligible' || state === 'skipped') && dueAtMs === null);
  return { state, dueAt: timestampOf(dueAtMs), ...countdownOf(dueAtMs, nowMs, running) };
}
