import type { RuleDefinition } from '../../rules/rule';

export const TIMER_RULE: RuleDefinition = {
  name: 'timer.fire',
  table: 'order_timeout.timers',
  id: 'key',
  due: { column: 'due_at', offsetMs: 0 },
  when: 'fired_at IS NULL',
  set: 'fired_at = now()',
  release: [],
  then: [],
  preset: { missingMeansDeleted: true, eventColumns: { type: 'event', data: 'data' } },
};
