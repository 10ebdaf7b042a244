import type { Sql } from '../../database/database';
import { arrayValue, epochMs, fromEpochMs, intervalMs } from '../../database/sql-text';
import type { Source } from '../../firing/source';
import { eligible, named } from '../../database/rule/conditions';
import type { Rule } from '../../database/rule/rule';
import { dueRowsSql, idsOf } from '../claim-rows';
import type { RequestedRow } from '../row-line';

// A record is stored before each call, and outlives the row's hold: the row may close when no replica is looking.
// Every statement takes its records in the order of their ids, and before any hold, so that replicas cannot deadlock.

/** One claim on one record. */
export interface CallKey {
  id: string;
  claim: string;
}

export interface OpenedCall extends CallKey {
  data: string | null;
  /** The row had not been called before. */
  isFirst: boolean;
}

/** Claims the records of those rows that are due and have no call under way, whatever its deadline was. */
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
     RETURNING row_id AS id, claim::text, data, xmax = 0 AS "isFirst"`,
    arrayValue(idsOf(rows)),
    arrayValue(idsOf(rows)),
    arrayValue(rows.map(({ source }) => source)),
    rule.name,
  );
}

export interface CallEnd extends CallKey {
  /** How much longer no other call may start. */
  busyMs: number;
  watchMs: number;
}

export async function endClaims(sql: Sql, rule: Rule, ends: CallEnd[]): Promise<void> {
  if (ends.length === 0) return;
  await sql.run(
    `UPDATE ${rule.own.calls} SET claimed_until = now() + ${intervalMs('busy_ms')},
       watched_until = greatest(watched_until, now() + ${intervalMs('watch_ms')})
     FROM unnest($2::text[], $4::float8[], $5::float8[]) AS ended(id, busy_ms, watch_ms)
     WHERE ${stillClaimed(rule)} AND row_id = ended.id`,
    ...keyValues(rule, ends),
    arrayValue(ends.map(({ busyMs }) => busyMs)),
    arrayValue(ends.map(({ watchMs }) => watchMs)),
  );
}

/** Resolves to the ids of the records that this statement deleted, and that no other replica therefore did. */
export async function deleteCalls(sql: Sql, rule: Rule, keys: CallKey[]): Promise<Set<string>> {
  if (keys.length === 0) return new Set();
  const text = `DELETE FROM ${rule.own.calls} WHERE ${stillClaimed(rule)} RETURNING row_id AS id`;
  return new Set(idsOf(await sql.rows<{ id: string }>(text, ...keyValues(rule, keys))));
}

/** Only those for the deadline that was called for: a new deadline has a hold of its own. */
export async function deleteHolds(sql: Sql, { name, own }: Rule, calls: CallState[]): Promise<void> {
  await sql.run(
    `DELETE FROM ${own.holds} WHERE rule = $1 AND row_id = ANY($2::text[])
       AND (row_id, due_value) IN (SELECT * FROM unnest($2::text[], $3::numeric[]))`,
    name,
    arrayValue(idsOf(calls)),
    arrayValue(calls.map(({ dueValue }) => dueValue)),
  );
}

export interface CallState extends CallKey {
  /** `open`: it still meets `when`, with the same deadline. A row that is gone is `done`. */
  row: 'done' | 'open' | 'neither';
  /** No call is under way, and none is expected to finish later. */
  isOver: boolean;
  source: Source;
  dueValue: string;
  dueAtMs: number;
  /** As it was for the last call. Only where the row is done. */
  data: string | null;
}

/** The records of these rows, each with what has become of its row. */
export async function readCalls(tx: Sql, rule: Rule, done: string, ids: string[]): Promise<CallState[]> {
  const { id, deadline, table, own } = rule;
  const [result] = await tx.rows<{ calls: CallState[] | null }>(
    `WITH ot_row AS MATERIALIZED (
       SELECT ${id.textSql} AS id, ${done} AS done,
              CASE WHEN ${done} THEN NULL WHEN ${eligible(rule)} THEN ${deadline.value} END AS value
       FROM ${table.sql} WHERE ${named(rule)})
     SELECT json_agg(state) AS calls FROM (
       SELECT row_id AS id, claim, source, due_value::text AS "dueValue", ${epochMs('due_at')} AS "dueAtMs",
              greatest(claimed_until, watched_until) <= now() AS "isOver",
              CASE WHEN done OR ot_row.id IS NULL THEN 'done' WHEN value = due_value THEN 'open' ELSE 'neither' END AS row,
              CASE WHEN done OR ot_row.id IS NULL THEN data END AS data
       FROM ${own.calls} LEFT JOIN ot_row ON ot_row.id = row_id WHERE rule = $3 AND row_id = ANY($2::text[])) state`,
    arrayValue(ids),
    arrayValue(ids),
    rule.name,
  );
  return result?.calls ?? [];
}

export function readData(tx: Sql, rule: Rule, ids: string[]): Promise<{ id: string; data: string | null }[]> {
  return tx.rows(
    `SELECT ${rule.id.textSql} AS id, ${rule.data ?? 'NULL'} AS data FROM ${rule.table.sql} WHERE ${named(rule)}`,
    arrayValue(ids),
  );
}

/** A page of the ids that have a record. */
export async function listCalls(
  sql: Sql,
  { name, own }: Rule,
  after: string | undefined,
  limit: number,
): Promise<string[]> {
  const text = `SELECT row_id AS id FROM ${own.calls} WHERE rule = $1 AND row_id ${after === undefined ? '>=' : '>'} $2
                ORDER BY row_id LIMIT ${limit}`;
  return idsOf(await sql.rows<{ id: string }>(text, name, after ?? ''));
}

function stillClaimed({ own }: Rule): string {
  return `rule = $1 AND row_id = ANY(ARRAY(
    SELECT row_id FROM ${own.calls} WHERE rule = $1 AND row_id = ANY($2::text[]) AND claim = ANY($3::uuid[])
    ORDER BY row_id FOR UPDATE))`;
}

function keyValues({ name }: Rule, keys: CallKey[]): string[] {
  return [name, arrayValue(idsOf(keys)), arrayValue(keys.map(({ claim }) => claim))];
}
