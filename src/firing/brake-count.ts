import type { BrakeSettings } from '../config/settings';
import type { Sql } from '../database/database';
import { deleteWhere } from '../database/delete-where';
import type { Rule } from '../database/rule/rule';

export interface BrakeCount {
  /** The rows counted within the brake's `per`. */
  used: number;
  /** The rows that may still fire uncounted. `null` where nobody has allowed any. */
  allowance: number | null;
  /** The running total, and the time under which the next batch is counted. */
  total: number;
  atMs: number;
}

/** Replicas take turns at a rule's count. Its holder waits for nothing else, so this lock closes no cycle. */
export async function lockBrake(tx: Sql, rule: string): Promise<void> {
  const { ruleStates } = tx.own;
  await tx.run(
    `INSERT INTO ${ruleStates} (rule) VALUES ($1) ${tx.backend.dialect.onConflict('rule')} rule = ${ruleStates}.rule`,
    rule,
  );
}

/** Takes the lock first. It reads two rows, however many batches lie between them. */
export async function readBrakeCount(tx: Sql, rule: Rule, { perMs }: BrakeSettings): Promise<BrakeCount> {
  const { name, own, dialect } = rule;
  const { now, intervalMs, epochMs, number } = dialect;
  await lockBrake(tx, name);
  const edge = (column: string, order: 'ASC' | 'DESC'): string =>
    `(SELECT ${column} FROM ${own.brakeCounts} WHERE rule = $1 AND counted_at > ${now} - ${intervalMs(perMs)}
      ORDER BY counted_at ${order}, id ${order} LIMIT 1)`;
  type Row = Record<'first' | 'last' | 'lastMs' | 'allowance', number | null> & { nowMs: number };
  const [row] = await tx.rows<Row>(
    `SELECT ${edge(number('total_before'), 'ASC')} AS "first", ${edge(number('total_after'), 'DESC')} AS "last",
            ${edge(epochMs('counted_at'), 'DESC')} AS "lastMs", ${epochMs(now)} AS "nowMs",
            CASE WHEN allowance_until > ${now} THEN ${number('allowance')} END AS allowance
     FROM ${own.ruleStates} WHERE rule = $1`,
    name,
  );
  const { first, last, lastMs, nowMs, allowance } = row as Row;
  // Postgres's clock stands at the start of each transaction, and they do not get here in that order.
  const atMs = Math.max(Math.ceil(nowMs), Math.round(lastMs ?? 0));
  return { used: Math.max((last ?? 0) - (first ?? 0), 0), allowance, total: last ?? 0, atMs };
}

/** Either number may be negative, to give rows back. */
export async function addToBrakeCount(
  tx: Sql,
  { name, own, dialect }: Rule,
  { total, atMs }: BrakeCount,
  rows: { counted: number; allowed: number },
): Promise<void> {
  if (rows.allowed !== 0)
    await tx.run(
      `UPDATE ${own.ruleStates} SET allowance = allowance - (${rows.allowed}) WHERE rule = $1`,
      name,
    );
  if (rows.counted === 0) return;
  await tx.run(
    `INSERT INTO ${own.brakeCounts} (rule, counted_at, total_before, total_after)
     VALUES ($1, ${dialect.fromEpochMs(String(atMs))}, ${total}, ${total + rows.counted})`,
    name,
  );
}

/** Deletes the counts that have long left the brake's `per`. */
export async function pruneBrakeCounts(
  sql: Sql,
  { name, definition: { brake }, dialect }: Rule,
): Promise<void> {
  if (!brake) return;
  const old = `rule = ${dialect.literal(name)} AND counted_at < ${dialect.now} - ${dialect.intervalMs(2 * brake.perMs)}`;
  await deleteWhere(sql, { table: sql.own.brakeCounts, column: 'id', type: 'bigint' }, old);
}
