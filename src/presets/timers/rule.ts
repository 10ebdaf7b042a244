import type { Sql } from '../../database/database';
import type { RuleDefinition } from '../../database/rule/rule';

export const TIMER_RULE = 'timer.fire';

export function timerRule({ own, backend }: Sql): RuleDefinition {
  return {
    name: TIMER_RULE,
    table: own.timers,
    id: 'key',
    due: { column: 'due_at', offsetMs: 0, zone: 'UTC' },
    when: 'fired_at IS NULL',
    set: `fired_at = ${backend.dialect.now}`,
    release: [],
    then: [],
    preset: { missingMeansDeleted: true, eventColumns: { type: 'event', data: 'data' } },
  };
}
