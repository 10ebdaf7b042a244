import { quote } from '../../config/error';
import type { Database, Sql, Transaction } from '../../database/database';
import { eligible, named, unindexed, unmarked } from '../../database/rule/conditions';
import { isCallRule, tableLabel, type Rule } from '../../database/rule/rule';
import { inRuleTransaction } from '../../database/rule/rule-transaction';
import { ActRefusal } from './act';

/** An act holds nothing while it waits for its row, so it can outwait a large batch or a slow payment. */
const LOCK_TIMEOUT_MS = 5000;

/** A row that the rule may still fire for. */
export interface OpenRow {
  dueAtMs: number | null;
  dueValue: string | null;
  /** The database's clock. */
  nowMs: number;
}

/**
 * Runs `work` while no replica can fire the row or claim it for a call. A firing locks the row itself, and a claim
 * its hold. `work` gets the id as our own tables spell it, or nothing where there is no such row.
 */
export function withLockedRow<T>(
  db: Database,
  rule: Rule,
  typedId: string,
  work: (tx: Transaction, id: string | undefined) => Promise<T>,
): Promise<T> {
  const { name, own, dialect } = rule;
  const longAgo = dialect.fromEpochMs('0');
  const locked = async (tx: Transaction): Promise<T> => {
    const id = await findRow(tx, rule, typedId);
    if (id === undefined) return work(tx, id);
    // Where the row has no hold, a stand-in takes the lock.
    await tx.run(
      `INSERT INTO ${own.holds} (rule, row_id, due_value, state, until) VALUES ($1, $2, 0, 'skipped', ${longAgo})
       ${dialect.onConflict('rule, row_id')} rule = ${own.holds}.rule`,
      name,
      id,
    );
    const result = await work(tx, id);
    await tx.run(
      `${dialect.deleteByKey(own.holds)} WHERE rule = $1 AND row_id = $2 AND until = ${longAgo}`,
      name,
      id,
    );
    return result;
  };
  return inRuleTransaction(db, rule, locked, { lockTimeoutMs: LOCK_TIMEOUT_MS });
}

/** A rule with a call may only read its table, and its claims lock nothing there. */
async function findRow(tx: Sql, rule: Rule, typedId: string): Promise<string | undefined> {
  const { id, plainWhen, deadline } = rule;
  const normal = id.normalize(typedId);
  if (normal === undefined) return undefined;
  // With the key's columns alone, MySQL may walk a small table's whole index, and lock as it goes.
  const [row] = await tx.rows<{ id: string }>(
    `SELECT ${id.textSql} AS id, ${unindexed(plainWhen)} AS ot_when, ${deadline.dueMs} AS ot_due
     FROM ${id.from} WHERE ${named(rule)} ${isCallRule(rule) ? '' : 'FOR UPDATE'}`,
    id.list([normal]),
  );
  return row?.id;
}

export function noSuchRow({ table }: Rule, typedId: string): ActRefusal {
  return new ActRefusal('row_not_found', `${tableLabel(table)} has no row with the id ${quote(typedId)}.`);
}

/** The call comes first: one that ends in between has changed the row by the time that it is read. */
export async function requireOpenRow(tx: Sql, rule: Rule, id: string): Promise<OpenRow> {
  const { deadline, dialect } = rule;
  const calling = await isBeingCalled(tx, rule, id);
  const [row] = await tx.rows<OpenRow>(
    `SELECT ${dialect.number(deadline.dueMs)} AS "dueAtMs", ${dialect.text(deadline.value)} AS "dueValue",
            ${dialect.epochMs(dialect.now)} AS "nowMs"
     FROM ${rule.id.from} WHERE ${named(rule)} AND ${unindexed(`${eligible(rule)} AND ${unmarked(rule)}`)}`,
    rule.id.list([id]),
  );
  if (!row) {
    throw new ActRefusal(
      'not_eligible',
      `${rule.name} leaves ${quote(id)} alone: it has fired already, or the row does not meet "when" or "since". Nothing was changed.`,
    );
  }
  if (!calling) return row;
  throw new ActRefusal(
    'call_under_way',
    `The shop's own code has been asked to close ${quote(id)}, and may still do so. Nothing was changed. Try again when the call has ended.`,
  );
}

/** Also where the call timed out or was answered with 202, since the shop may still be at work. */
export async function isBeingCalled(sql: Sql, rule: Rule, id: string): Promise<boolean> {
  if (!isCallRule(rule)) return false;
  const calls = await sql.rows(
    `SELECT row_id FROM ${rule.own.calls}
     WHERE rule = $1 AND row_id = $2 AND greatest(claimed_until, watched_until) > ${rule.dialect.now}`,
    rule.name,
    id,
  );
  return calls.length > 0;
}
