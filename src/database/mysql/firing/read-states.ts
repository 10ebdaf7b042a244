import type { Database } from '../../database';
import type { Hold, RowState, StatesRead } from '../../firing-values';
import { eligible, holdOf, paused, unindexed, unmarked } from '../../rule/conditions';
import type { Rule } from '../../rule/rule';
import { byIds } from '../lock-rows';
import { selectJson } from '../select-json';
import { epochMs, NOW } from '../sql-text';
import { keyed } from './tables';

type Row = [id: string, dueAtMs: number | null, state: RowState['state'], hold: string | null];

const RANKS = { ineligible: 0, marked: 0, waiting: 1, due: 2 };

export function readStates(db: Database, rule: Rule, ids: string[]): Promise<StatesRead> {
  const { deadline, id } = rule;
  const due = deadline.reachedBy(NOW);
  const hold = holdOf(
    rule,
    `CONCAT('', JSON_OBJECT('state', ot_hold.state, 'reason', ot_hold.reason, 'attempts', ot_hold.attempts,
                            'untilMs', ${epochMs('ot_hold.until')}))`,
  );
  const columns = [
    id.textSql,
    deadline.dueMs,
    `CASE WHEN NOT ${unindexed(eligible(rule))} THEN 'ineligible' WHEN NOT ${unmarked(rule)} THEN 'marked'
          WHEN ${due} THEN 'due' ELSE 'waiting' END`,
    `CASE WHEN ${eligible(rule)} THEN CASE WHEN ${due} THEN ${hold} END END`,
  ];
  return db.transaction(
    async (tx) => {
      const found = await selectJson<Row>(tx, columns, byIds(keyed(rule), ids));
      const [clock] = await tx.rows<{ nowMs: number; paused: number | bigint }>(
        `SELECT ${epochMs(NOW)} AS nowMs, ${paused(rule)} AS paused`,
      );
      const rows = found.map(([id, dueAtMs, state, hold]) => ({
        id,
        dueAtMs,
        state: dueAtMs === null ? 'ineligible' : state,
        hold: hold === null ? null : (JSON.parse(hold) as Hold),
      }));
      if (!id.unique) rows.sort((a, b) => RANKS[a.state] - RANKS[b.state]);
      return { nowMs: Number(clock?.nowMs), paused: Boolean(clock?.paused), rows };
    },
    { zone: rule.zone },
  );
}
