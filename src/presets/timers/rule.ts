import type { OwnTables } from '../../database/own-tables';
import type { RuleDefinition } from '../../rules/rule';

export const TIMER_RULE = 'timer.fire';

export function timerRule(own: OwnTables): RuleDefinition {
  return {
    name: TIMER_RULE,
    table: own.timers,
    id: 'key',
    due: { column: 'due_at', offsetMs: 0 },
    when: 'fired_at IS NULL',
    set: 'fired_at = now()',
    release: [],
    then: [],
    preset: { missingMeansDeleted: true, eventColumns: { type: 'event', data: 'data' } },
  };
}
