import type { Sql } from '../../database';
import { isPostponement, postponedDueMs } from '../../rule/postponement';
import type { Rule } from '../../rule/rule';
import { arrayValue, epochMs, fromEpochMs, intervalMs } from '../../sql-text';
import type { OpenedCall, RequestedRow, RowClaim } from '../../store';
import { fromDueRows, idsOf } from '../../store-sql';

export async function claimRows(
  tx: Sql,
  rule: Rule,
  rows: RequestedRow[],
  claimMs: number,
): Promise<RowClaim[]> {
  if (rows.length === 0) return [];
  const claimed = await tx.rows<Omit<RowClaim, 'row'> & { position: number }>(
    `WITH ot_row AS (${dueRowsSql(rule)}),
     ot_asked AS (
       SELECT * FROM unnest($2::text[], $3::text[], $4::float8[]) WITH ORDINALITY AS asked(id, source, claim, position)
       JOIN ot_row USING (id)),
     ot_claimed AS (
       INSERT INTO ${rule.own.holds} AS hold (rule, row_id, due_value, state, source, until)
       SELECT $5, id, value, 'asking', source, date_trunc('milliseconds', now()) + ${intervalMs(claimMs)} FROM ot_asked ORDER BY 2
       ON CONFLICT (rule, row_id) DO UPDATE
       SET due_value = excluded.due_value, state = excluded.state, until = excluded.until, confirmed_until = NULL,
           updated_at = now(), attempts = CASE WHEN hold.due_value = excluded.due_value THEN hold.attempts ELSE 0 END
       WHERE NOT ${isPostponement(rule.dialect, 'hold')}
         AND (hold.due_value <> excluded.due_value OR hold.until <= now()
              OR hold.until IN (SELECT ${fromEpochMs('claim')} FROM ot_asked WHERE id = hold.row_id))
       RETURNING row_id AS id, due_value, attempts, until)
     SELECT position::int, due_value::text AS "dueValue", due AS "dueAtMs", attempts, ${epochMs('until')} AS "untilMs"
     FROM ot_claimed JOIN ot_asked USING (id) ORDER BY position`,
    arrayValue(idsOf(rows)),
    arrayValue(idsOf(rows)),
    arrayValue(rows.map(({ source }) => source)),
    arrayValue(rows.map(({ claim }) => claim?.getTime())),
    rule.name,
  );
  return claimed.map(({ position, ...claim }) => ({ ...claim, row: rows[position - 1] as RequestedRow }));
}

export function openCalls(tx: Sql, rule: Rule, rows: RequestedRow[], claimMs: number): Promise<OpenedCall[]> {
  const until = `now() + ${intervalMs(claimMs)}`;
  return tx.rows(
    `INSERT INTO ${rule.own.calls} AS call (rule, row_id, due_value, due_at, source, data, claim, claimed_until, watched_until)
     SELECT $4, id, value, ${fromEpochMs('due')}, source, data, gen_random_uuid(), ${until}, now()
     FROM (${dueRowsSql(rule, `${rule.data ?? 'NULL'} AS data`)}) ot_row
     JOIN unnest($2::text[], $3::text[]) AS asked(id, source) USING (id) ORDER BY 2
     ON CONFLICT (rule, row_id) DO UPDATE
     SET due_value = excluded.due_value, due_at = excluded.due_at, data = excluded.data, claim = excluded.claim,
         claimed_until = excluded.claimed_until
     WHERE call.claimed_until <= now()
     RETURNING row_id AS id, claim::text, data, trace_context AS trace, xmax = 0 AS "isFirst"`,
    arrayValue(idsOf(rows)),
    arrayValue(idsOf(rows)),
    arrayValue(rows.map(({ source }) => source)),
    rule.name,
  );
}

/** Gives `id`, `value`, `due`, and any further columns. */
function dueRowsSql(rule: Rule, ...columns: string[]): string {
  const { id, deadline } = rule;
  return `SELECT ${[`${id.textSql} AS id`, `${deadline.value} AS value`, `${postponedDueMs(rule)} AS due`, ...columns].join(', ')}
          ${fromDueRows(rule)}`;
}
