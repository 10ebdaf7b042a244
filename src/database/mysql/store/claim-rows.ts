import { randomUUID } from 'node:crypto';
import { MAX_DATA_BYTES } from '../../../config/call-settings';
import type { Sql } from '../../database';
import { isPostponement, postponedDueMs } from '../../rule/postponement';
import type { Rule } from '../../rule/rule';
import type { OpenedCall, RequestedRow, RowClaim } from '../../store';
import { fromDueRows, idsOf } from '../../store-sql';
import { epochMs, fromEpochMs, intervalMs, NOW, Verbatim } from '../sql-text';
import { readClock, storedValue, upsert } from './statements';

// An upsert here does not say which rows it changed. So each claim first inserts a row that is free to claim, which
// locks the one that is there if there is one. It then reads them, and writes those that it may have.

const LONG_AGO = new Date(0);
const ONLY_LOCK = 'rule = rule';

interface DueRow {
  id: string;
  dueValue: string;
  dueAtMs: number;
  data: string | null;
  row: RequestedRow;
}

export async function claimRows(
  tx: Sql,
  rule: Rule,
  rows: RequestedRow[],
  claimMs: number,
): Promise<RowClaim[]> {
  const { name, own } = rule;
  const due = await readDueRows(tx, rule, rows);
  if (due.length === 0) return [];
  const write = (some: Pick<DueRow, 'row' | 'dueValue'>[], until: Date, assignments: string): Promise<void> =>
    upsert(
      tx,
      `${own.holds} (rule, row_id, due_value, state, source, until)`,
      some.map(({ row, dueValue }) => [name, row.id, dueValue, 'asking', row.source, until]),
      assignments,
    );
  await write(due, LONG_AGO, ONLY_LOCK);
  const locked = await tx.rows<{
    id: string;
    dueValue: string;
    attempts: number;
    endMs: number | null;
    ended: unknown;
    postponed: unknown;
  }>(
    `SELECT row_id AS id, CAST(due_value AS CHAR) AS dueValue, attempts + 0e0 AS attempts, ${epochMs('until')} AS endMs,
            until <= ${NOW} AS ended, ${isPostponement(rule.dialect, own.holds)} AS postponed
     FROM ${own.holds} WHERE rule = $1 AND row_id IN ($2)`,
    name,
    idsOf(due),
  );
  const holds = new Map(locked.map((hold) => [hold.id, hold]));
  const untilMs = (await readClock(tx)) + claimMs;
  const claims = due.flatMap(({ id, row, dueValue, dueAtMs }) => {
    const hold = holds.get(id);
    if (hold?.postponed) return [];
    if (hold?.dueValue !== dueValue) return { row, dueValue, dueAtMs, untilMs, attempts: 0 };
    const free = Boolean(hold.ended) || hold.endMs === row.claim?.getTime();
    return free ? { row, dueValue, dueAtMs, untilMs, attempts: hold.attempts } : [];
  });
  await write(
    claims,
    new Date(untilMs),
    `attempts = IF(due_value = VALUES(due_value), attempts, 0), due_value = VALUES(due_value), state = VALUES(state),
     until = VALUES(until), confirmed_until = NULL, updated_at = ${NOW}`,
  );
  return claims;
}

export async function openCalls(
  tx: Sql,
  rule: Rule,
  rows: RequestedRow[],
  claimMs: number,
): Promise<OpenedCall[]> {
  const { name, own } = rule;
  // What is over the limit is refused anyway, and whole it might not fit into a statement.
  const found = await readDueRows(tx, rule, rows, rule.data && `LEFT(${rule.data}, ${MAX_DATA_BYTES + 1})`);
  const due = found.map((row) => ({ ...row, claim: randomUUID() }));
  if (due.length === 0) return [];
  const write = (some: typeof due, until: Date | Verbatim, assignments: string): Promise<void> =>
    upsert(
      tx,
      `${own.calls} (rule, row_id, due_value, due_at, source, data, claim, claimed_until, watched_until)`,
      some.map(({ id, dueValue, dueAtMs, row, data, claim }) => {
        const dueAt = new Verbatim(fromEpochMs(String(dueAtMs)));
        return [name, id, dueValue, dueAt, row.source, data, claim, until, new Verbatim(NOW)];
      }),
      assignments,
    );
  await write(
    due.map((row) => ({ ...row, data: null })),
    LONG_AGO,
    ONLY_LOCK,
  );
  const free = await tx.rows<{ id: string; claim: string; trace: string | null }>(
    `SELECT row_id AS id, claim, trace_context AS trace FROM ${own.calls}
     WHERE rule = $1 AND row_id IN ($2) AND claimed_until <= ${NOW}`,
    name,
    idsOf(due),
  );
  const records = new Map(free.map((record) => [record.id, record]));
  const ours = due.filter(({ id }) => records.has(id));
  await write(
    ours,
    new Verbatim(`${NOW} + ${intervalMs(claimMs)}`),
    `due_value = VALUES(due_value), due_at = VALUES(due_at), data = VALUES(data), claim = VALUES(claim),
     claimed_until = VALUES(claimed_until)`,
  );
  return ours.map(({ id, claim, data }) => {
    const record = records.get(id);
    return { id, claim, data, isFirst: record?.claim === claim, trace: record?.trace ?? null };
  });
}

/** In the order in which they were asked for. */
async function readDueRows(tx: Sql, rule: Rule, rows: RequestedRow[], dataSql = 'NULL'): Promise<DueRow[]> {
  if (rows.length === 0) return [];
  const { id, deadline } = rule;
  const found = await tx.rows<Omit<DueRow, 'row'>>(
    `SELECT ${id.textSql} AS id, ${storedValue(deadline.value)} AS dueValue, ${postponedDueMs(rule)} + 0e0 AS dueAtMs,
            ${dataSql} AS data ${fromDueRows(rule)}`,
    id.list(idsOf(rows)),
  );
  const byId = new Map(found.map((each) => [each.id, each]));
  return rows.flatMap((row) => {
    const due = byId.get(row.id);
    return due ? { ...due, row } : [];
  });
}
