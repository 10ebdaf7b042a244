import type { Sql, Transaction } from '../../database/database';
import { eligible, named } from '../../database/rule/conditions';
import { isPostponement } from '../../database/rule/postponement';
import type { Rule } from '../../database/rule/rule';
import type { Source } from '../../database/rule/source';
import type { CallKey, OpenedCall } from '../../database/store';
import { idsOf } from '../../database/store-sql';
import type { TraceContext } from '../../observe/trace-context';

// A record is stored before each call, and outlives the row's hold: the row may close when no replica is looking.
// Every statement takes its records in the order of their ids, and before any hold, so that replicas cannot deadlock.

export interface CallEnd extends CallKey {
  /** How much longer no other call may start. */
  busyMs: number;
  watchMs: number;
}

export async function endClaims(tx: Transaction, rule: Rule, ends: CallEnd[]): Promise<void> {
  const { byKey, list, now, intervalMs } = rule.dialect;
  const ours = await lockClaimed(tx, rule, ends);
  const waitsOf = ({ busyMs, watchMs }: CallEnd): string =>
    `claimed_until = ${now} + ${intervalMs(busyMs)}, watched_until = greatest(watched_until, ${now} + ${intervalMs(watchMs)})`;
  for (const waits of new Set(ours.map(waitsOf))) {
    const ids = idsOf(ours.filter((end) => waitsOf(end) === waits));
    await tx.run(`UPDATE ${byKey(rule.own.calls)} SET ${waits} WHERE ${among(rule)}`, rule.name, list(ids));
  }
}

/** For records that this transaction has just claimed. */
export async function storeTraces(tx: Sql, rule: Rule, calls: OpenedCall[]): Promise<void> {
  if (calls.length === 0) return;
  const { byKey, list, literal } = rule.dialect;
  const traces = calls.map(({ id }, position) => `WHEN ${literal(id)} THEN $${position + 3}`);
  await tx.run(
    `UPDATE ${byKey(rule.own.calls)} SET trace_context = CASE row_id ${traces.join(' ')} END WHERE ${among(rule)}`,
    rule.name,
    list(idsOf(calls)),
    ...calls.map(({ trace }) => trace),
  );
}

/** Resolves to the ids of the records that this transaction deleted, and that no other replica therefore did. */
export async function deleteCalls(tx: Transaction, rule: Rule, keys: CallKey[]): Promise<Set<string>> {
  const { deleteByKey, list } = rule.dialect;
  const ids = idsOf(await lockClaimed(tx, rule, keys));
  if (ids.length > 0)
    await tx.run(`${deleteByKey(rule.own.calls)} WHERE ${among(rule)}`, rule.name, list(ids));
  return new Set(ids);
}

/** Only those for the deadline that was called for: a new deadline has a hold of its own. A postponement stands. */
export async function deleteHolds(sql: Sql, rule: Rule, calls: CallState[]): Promise<void> {
  if (calls.length === 0) return;
  const { deleteByKey, list, literal } = rule.dialect;
  const sameDeadline = calls.map(
    ({ id, dueValue }) => `WHEN ${literal(id)} THEN due_value = ${literal(dueValue)}`,
  );
  await sql.run(
    `${deleteByKey(rule.own.holds)} WHERE ${among(rule)} AND CASE row_id ${sameDeadline.join(' ')} END
     AND NOT ${isPostponement(rule.dialect, rule.own.holds)}`,
    rule.name,
    list(idsOf(calls)),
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
  trace: TraceContext | null;
  /** As it was for the last call. Only where the row is done. */
  data: string | null;
}

/**
 * The records of these rows, each with what has become of its row. The records are read first, so that a row's
 * state is never older than the claim that it is judged with.
 */
export async function readCalls(tx: Sql, rule: Rule, done: string, ids: string[]): Promise<CallState[]> {
  const { name, own, dialect } = rule;
  const records = await tx.rows<Omit<CallState, 'row' | 'data' | 'isOver'> & { isOver: unknown }>(
    `SELECT row_id AS id, ${dialect.text('claim')} AS claim, source, ${dialect.text('due_value')} AS "dueValue",
            ${dialect.epochMs('due_at')} AS "dueAtMs", greatest(claimed_until, watched_until) <= ${dialect.now} AS "isOver",
            trace_context AS trace
     FROM ${own.calls} WHERE ${among(rule)}`,
    name,
    dialect.list(ids),
  );
  if (records.length === 0) return [];
  const states = await readRowStates(tx, rule, done, idsOf(records));
  const calls = records.map((record) => ({
    ...record,
    isOver: Boolean(record.isOver),
    row: states.get(record.id) ?? 'done',
  }));
  const data = await readLastData(tx, rule, idsOf(calls.filter(({ row }) => row === 'done')));
  return calls.map((call) => ({ ...call, data: data.get(call.id) ?? null }));
}

async function readRowStates(
  tx: Sql,
  rule: Rule,
  done: string,
  ids: string[],
): Promise<Map<string, CallState['row']>> {
  const { id, deadline, own } = rule;
  const calledFor = `SELECT ot_call.due_value FROM ${own.calls} ot_call WHERE ot_call.rule = $2 AND ot_call.row_id = ${id.textSql}`;
  const rows = await tx.rows<{ id: string; state: CallState['row'] }>(
    `SELECT ${id.textSql} AS id,
            CASE WHEN ${done} THEN 'done'
                 WHEN CASE WHEN ${eligible(rule)} THEN ${deadline.value} END = (${calledFor}) THEN 'open' ELSE 'neither' END AS state
     FROM ${id.from} WHERE ${named(rule)}`,
    id.list(ids),
    rule.name,
  );
  return new Map(rows.map((row) => [row.id, row.state]));
}

async function readLastData(tx: Sql, rule: Rule, ids: string[]): Promise<Map<string, string>> {
  if (ids.length === 0) return new Map();
  const text = `SELECT row_id AS id, data FROM ${rule.own.calls} WHERE ${among(rule)} AND data IS NOT NULL`;
  const rows = await tx.rows<{ id: string; data: string }>(text, rule.name, rule.dialect.list(ids));
  return new Map(rows.map(({ id, data }) => [id, data]));
}

export function readData(tx: Sql, rule: Rule, ids: string[]): Promise<{ id: string; data: string | null }[]> {
  return tx.rows(
    `SELECT ${rule.id.textSql} AS id, ${rule.data ?? 'NULL'} AS data FROM ${rule.id.from} WHERE ${named(rule)}`,
    rule.id.list(ids),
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

/** Locks the records, and gives the keys whose claims have not been taken over. */
async function lockClaimed<Key extends CallKey>(tx: Transaction, rule: Rule, keys: Key[]): Promise<Key[]> {
  if (keys.length === 0) return [];
  const { byKey, text, list } = rule.dialect;
  const records = await tx.rows<{ claim: string }>(
    `SELECT ${text('claim')} AS claim FROM ${byKey(rule.own.calls)} WHERE ${among(rule)} ORDER BY row_id FOR UPDATE`,
    rule.name,
    list(idsOf(keys)),
  );
  const current = new Set(records.map(({ claim }) => claim));
  return keys.filter(({ claim }) => current.has(claim));
}

/** `$1` is the rule, and `$2` the list of ids. */
function among({ dialect }: Rule): string {
  return `rule = $1 AND ${dialect.oneOf('row_id', '$2', 'text')}`;
}
