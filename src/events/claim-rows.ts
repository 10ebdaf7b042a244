import type { Sql } from '../database/database';
import { arrayValue, epochMs, fromEpochMs, intervalMs } from '../database/sql-text';
import { holdIsLive } from '../firing/prune';
import { named, overdue, paused, unindexed, unmarked } from '../database/rule/conditions';
import type { Rule } from '../database/rule/rule';
import type { Claim } from './request-queue';
import type { RequestedRow } from './row-line';

/** A row whose hold says that this replica is sending it to the rule's endpoint. */
export interface RowClaim extends Claim {
  row: RequestedRow;
  dueValue: string;
  dueAtMs: number;
  /** When the claim ends. A hold that still ends then has not been taken over. */
  untilMs: number;
}

/** SQL for those of the rows in `$1` that are due now: `id`, `value`, `due`, and any further columns. */
export function dueRowsSql(rule: Rule, ...columns: string[]): string {
  const { id, deadline, table } = rule;
  return `SELECT ${[`${id.textSql} AS id`, `${deadline.value} AS value`, `${deadline.dueMs} AS due`, ...columns].join(', ')}
          FROM ${table.sql} WHERE ${named(rule)} AND ${unindexed(`${overdue(rule)} AND ${unmarked(rule)}`)} AND NOT ${paused(rule)}`;
}

/** Leaves out the rows that are no longer due, are set aside, or are claimed by another replica. */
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
       WHERE hold.due_value <> excluded.due_value OR hold.until <= now()
          OR hold.until IN (SELECT ${fromEpochMs('claim')} FROM ot_asked WHERE id = hold.row_id)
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

/** Deletes the holds of retries whose rows have stopped waiting, as when they were paid. */
export async function dropStaleHolds(
  tx: Sql,
  rule: Rule,
  rows: RequestedRow[],
  claims: RowClaim[],
): Promise<void> {
  const stale = rows.filter((row) => row.claim && !claims.some((claim) => claim.row === row));
  if (stale.length === 0) return;
  await tx.run(
    `DELETE FROM ${rule.own.holds} ot_holds
     WHERE ot_holds.rule = $1 AND ot_holds.row_id = ANY($2::text[]) AND ot_holds.state <> 'skipped' AND NOT ${holdIsLive(rule)}`,
    rule.name,
    arrayValue(idsOf(stale)),
  );
}

/** For claims that led to no request. A row that has failed before keeps its count and its reason. */
export async function giveBackRows(sql: Sql, { name, own }: Rule, claims: RowClaim[]): Promise<void> {
  const ours = `rule = $1 AND row_id = ANY($2::text[])
                AND (row_id, until) IN (SELECT id, ${fromEpochMs('ms')} FROM unnest($2::text[], $3::float8[]) AS claim(id, ms))`;
  await sql.run(
    `WITH untried AS (DELETE FROM ${own.holds} WHERE ${ours} AND attempts = 0)
     UPDATE ${own.holds} SET state = 'unconfirmed', until = now() WHERE ${ours} AND attempts > 0`,
    name,
    arrayValue(claims.map(({ row }) => row.id)),
    arrayValue(claims.map(({ untilMs }) => untilMs)),
  );
}

export function idsOf(rows: { id: string }[]): string[] {
  return rows.map(({ id }) => id);
}
