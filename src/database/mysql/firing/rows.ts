import { LOCK_BUDGET_MS } from '../../../config/tuning';
import type { Sql } from '../../database';
import type { Changed, LockedRows } from '../../firing-values';
import { mayBeEligible, paused, unindexed } from '../../rule/conditions';
import type { Rule } from '../../rule/rule';
import { enterGate } from '../gate';
import { byIds, waitForRow, withoutWaiting } from '../lock-rows';
import { selectJson } from '../select-json';
import { identifier, literal, valueSql } from '../sql-text';
import { keyed } from './tables';

/** It enters the gate only after any wait: with that one lock more, a light checkout could lose a deadlock to us. */
export async function lockRows(
  tx: Sql,
  rule: Rule,
  ids: string[],
  wait = false,
): Promise<LockedRows | undefined> {
  const [first] = ids;
  if (wait && first !== undefined) await waitForRow(tx, keyed(rule), first, LOCK_BUDGET_MS);
  if (!(await enterGate(tx))) return undefined;
  const locked = await lockMeeting(tx, rule, ids, `${mayBeEligible(rule)} AND NOT ${paused(rule)}`);
  if (locked.size > 0) return locked;
  return (await tx.rows(`SELECT 1 FROM DUAL WHERE ${paused(rule)}`)).length > 0 ? undefined : locked;
}

export async function lockMeeting(
  tx: Sql,
  rule: Rule,
  ids: string[],
  condition: string,
): Promise<LockedRows> {
  const rows = `${meeting(rule, ids, condition)} FOR UPDATE SKIP LOCKED`;
  return new Map(await selectJson<[string, number | null]>(tx, [rule.id.textSql, rule.deadline.dueMs], rows));
}

export async function findMeeting(tx: Sql, rule: Rule, ids: string[], condition: string): Promise<string[]> {
  return (await selectJson<[string]>(tx, [rule.id.textSql], meeting(rule, ids, condition))).map(([id]) => id);
}

function meeting(rule: Rule, ids: string[], condition: string): string {
  return `${byIds(keyed(rule), ids)} AND ${unindexed(condition)}`;
}

/** It judges in a SELECT, because in a write strict mode makes an error of a zero date or a loose comparison. */
export async function change(tx: Sql, rule: Rule, locked: string[], verdict: string): Promise<Changed> {
  if (rule.action.type !== 'set') return { rows: await mark(tx, rule, locked, verdict), suspect: false };
  const rows = await judge(tx, rule, locked, verdict);
  if (rows.length === 0) return { rows, suspect: false };
  const ids = rows.map(({ id }) => id);
  await tx.run(withoutWaiting(updateSql(rule, rule.action.assignments, ids, verdict)));
  // Asked now, so that as a rule it need not be asked while the stock is locked.
  return { rows, suspect: (await findMeeting(tx, rule, ids, rule.when)).length > 0 };
}

/** Where an id may name several rows, only the verdict tells them apart. */
export function updateSql(
  rule: Rule,
  assignments: string,
  ids: string[],
  verdict: string,
  modifier = '',
): string {
  const { sql, key } = keyed(rule);
  const only = rule.id.unique ? '' : ` AND ${unindexed(verdict)}`;
  return `UPDATE ${modifier} ${sql} ${key.hint} SET ${assignments}\nWHERE ${key.among(ids)}${only}`;
}

async function judge(tx: Sql, rule: Rule, ids: string[], verdict: string): Promise<Changed['rows']> {
  const own = rule.definition.preset?.eventColumns;
  if (!own && !rule.id.unique) return (await findMeeting(tx, rule, ids, verdict)).map((id) => ({ id }));
  if (!own) {
    // As a rule there are none of these, so nothing has to be sent back.
    const refused = new Set(await findMeeting(tx, rule, ids, `NOT ${unindexed(verdict)}`));
    return ids.filter((id) => !refused.has(id)).map((id) => ({ id }));
  }
  const columns = [rule.id.textSql, identifier(own.type), identifier(own.data)];
  const rows = await selectJson<[string, string, string | null]>(tx, columns, meeting(rule, ids, verdict));
  return rows.map(([id, event, data]) => ({ id, event, data }));
}

async function mark(tx: Sql, rule: Rule, ids: string[], verdict: string): Promise<Changed['rows']> {
  const columns = [rule.id.textSql, `CAST(${rule.deadline.value} AS CHAR)`];
  const rows = await selectJson<[string, string]>(tx, columns, meeting(rule, ids, verdict));
  // Two rows with one id and one deadline share a marker.
  const markers = new Map(rows.map((row) => [`(${literal(rule.name)},${valueSql(row)})`, { id: row[0] }]));
  if (markers.size > 0)
    await tx.run(
      `INSERT INTO ${tx.own.markers} (rule, row_id, due_value) VALUES ${[...markers.keys()].join()}`,
    );
  return [...markers.values()];
}

export async function findTwins(tx: Sql, rule: Rule, ids: string[]): Promise<string[]> {
  const columns = rule.id.columns.map(({ sql }) => sql).join(', ');
  const rows = await tx.rows<{ id: string }>(
    `SELECT DISTINCT ot_id AS id FROM (
       SELECT ${rule.id.textSql} AS ot_id, count(*) OVER (PARTITION BY ${columns}) AS ot_rows ${byIds(keyed(rule), ids)}
     ) ot_twins WHERE ot_rows > 1`,
  );
  return rows.map(({ id }) => id);
}
