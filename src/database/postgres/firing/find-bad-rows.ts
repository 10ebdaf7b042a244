import { TURN_MS } from '../../../config/tuning';
import type { Database } from '../../database';
import { classifyCode, isUnavailable } from '../../errors';
import type { BadRow } from '../../firing-values';
import { eligible, overdue, unindexed } from '../../rule/conditions';
import type { FollowUp, Release, Rule } from '../../rule/rule';
import { inRuleTransaction } from '../../rule/rule-transaction';
import { arrayValue, intervalMs, literal } from '../../sql-text';
import { NO_WAIT_MS } from './lock-budget';
import { linesSql } from './read-lines';
import { updateStockSql } from './release-stock';
import { LOCK_STOCK, matchStockSql } from './stock-rows';

/**
 * The rows that fail alone, each with its own error, when the rule judges or fires them. It tries ever smaller slices
 * inside Postgres, each rolled back at once, which takes a fiftieth of the time of a transaction for each row. It
 * waits for no lock, and ends after one turn with what it has found.
 */
export async function findBadRows(
  db: Database,
  rule: Rule,
  ids: string[],
  attempt: 'judge' | 'fire',
): Promise<BadRow[]> {
  const steps = attempt === 'judge' ? [judgeSql(rule)] : fireSql(rule);
  try {
    const [row] = await inRuleTransaction(
      db,
      rule,
      async (tx) => {
        await tx.run(`SELECT set_config('order_timeout.rows', $1, true)`, arrayValue(ids));
        await tx.run(`DO ${literal(searchSql(steps))}`);
        return tx.rows<{ errors: [position: number, code: string, message: string][] }>(
          `SELECT current_setting('order_timeout.rows')::json AS errors`,
        );
      },
      { lockTimeoutMs: NO_WAIT_MS, prelude: ['SET LOCAL plan_cache_mode = force_generic_plan'] },
    );
    return (row?.errors ?? []).flatMap(([position, code, message]) =>
      (position === 0 ? ids : ids.slice(position - 1, position)).map((id) => ({
        id,
        kind: classifyCode(code),
        message,
      })),
    );
  } catch (error) {
    // The caller halves the batch instead: PL/pgSQL may be revoked, or an id may be what Postgres refuses.
    if (isUnavailable(error)) throw error;
    return [];
  }
}

/**
 * The first slice is empty: a missing grant or a locked table fails on that too, and so on every row. The parts of a
 * slice go only as far as the step at which it failed, so that rows which fail early cost no release each.
 */
function searchSql(steps: string[]): string {
  return `#variable_conflict use_column
    DECLARE
      ot_all text[] := current_setting('order_timeout.rows')::text[];
      ot_firsts int[] := '{1, 1}'; ot_lasts int[] := ARRAY[cardinality(ot_all), 0]; ot_top int := 2;
      ot_limits int[] := '{${steps.length}, ${steps.length}}'; ot_limit int; ot_reached int;
      ot_first int; ot_last int; ot_step int; ot_ids text[]; ot_errors json[] := '{}';
      ot_until timestamptz := clock_timestamp() + ${intervalMs(TURN_MS)};
    BEGIN
      WHILE ot_top > 0 AND clock_timestamp() < ot_until LOOP
        ot_first := ot_firsts[ot_top]; ot_last := ot_lasts[ot_top]; ot_limit := ot_limits[ot_top]; ot_top := ot_top - 1;
        ot_ids := ot_all[ot_first:ot_last];
        BEGIN
          ${steps.map((step, index) => `IF ot_limit > ${index} THEN ot_reached := ${index + 1}; ${step}; END IF;`).join('\n')}
          RAISE SQLSTATE 'OT000';
        EXCEPTION WHEN SQLSTATE 'OT000' THEN NULL;
        WHEN OTHERS OR assert_failure THEN
          IF ot_last > ot_first THEN
            ot_step := (ot_last - ot_first) / 8 + 1;
            FOR ot_end IN REVERSE ot_last..ot_first BY ot_step LOOP
              ot_top := ot_top + 1; ot_firsts[ot_top] := greatest(ot_end - ot_step + 1, ot_first); ot_lasts[ot_top] := ot_end;
              ot_limits[ot_top] := ot_reached;
            END LOOP;
          ELSIF ot_last > 0 OR SQLSTATE ~ '^(42|55P03)' THEN
            ot_errors := array_append(ot_errors, json_build_array(ot_last, SQLSTATE, left(SQLERRM, 1000)));
            EXIT WHEN ot_last = 0;
          END IF;
        END;
      END LOOP;
      PERFORM set_config('order_timeout.rows', to_json(ot_errors)::text, true);
    END`;
}

function judgeSql(rule: Rule): string {
  return `PERFORM ${unindexed(eligible(rule))}, ${rule.deadline.dueMs} FROM ${rule.table.sql} WHERE ${rule.id.among('ot_ids')}`;
}

/** The steps of `applyRule` that run the shop's SQL, or its triggers and constraints. A locked row is not at fault. */
function fireSql(rule: Rule): string[] {
  const { id, table, action, followUps, followUpsBeforeRelease } = rule;
  const followUp = ({ sql }: FollowUp): string => `EXECUTE ${literal(sql)} USING ot_ids::${id.type}[]`;
  return [
    `ot_ids := ARRAY(SELECT ${id.textSql} FROM ${table.sql} WHERE ${id.among('ot_ids')} AND ${unindexed(overdue(rule))}
                     FOR UPDATE SKIP LOCKED)`,
    `IF ot_ids = '{}' AND ot_last > 0 THEN RAISE SQLSTATE 'OT000'; END IF`,
    ...(action.type === 'set'
      ? [`UPDATE ${table.sql} SET ${action.assignments} WHERE ${id.among('ot_ids')}`]
      : []),
    ...(rule.data ? [`PERFORM ${rule.data} FROM ${table.sql} WHERE ${id.among('ot_ids')}`] : []),
    ...followUps.slice(0, followUpsBeforeRelease).map(followUp),
    ...rule.releases.map(releaseSql),
    ...followUps.slice(followUpsBeforeRelease).map(followUp),
    'SET CONSTRAINTS ALL IMMEDIATE',
  ];
}

/** A busy stock row is left out: it is no fault of the order. */
function releaseSql(release: Release): string {
  const keys = release.key.map((_, index) => `k${index}`);
  const totals = `(SELECT sum(quantity) AS ot_quantity, ${keys.map((key) => `${key} AS ot_${key}`).join(', ')}
                   FROM (${linesSql(release, 'ot_ids')}) line GROUP BY ${keys.join(', ')}) total`;
  return updateStockSql(release, `(${matchStockSql(release, `${LOCK_STOCK} SKIP LOCKED`, totals)}) total`);
}
