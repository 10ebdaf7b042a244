import { formatDuration } from '../config/duration';
import type { BrakeSettings } from '../config/settings';
import type { Sql } from '../database/database';
import type { Rule } from '../database/rule/rule';
import { addToBrakeCount, readBrakeCount, type BrakeCount } from './brake-count';
import type { Engine } from './engine';

/** A batch would take its rule past the brake's limit, and must be rolled back. */
export class BrakeError extends Error {
  /** `fitting` are those of its rows for which there is room. */
  constructor(readonly fitting: string[]) {
    super('the brake allows no more');
  }
}

/**
 * Counts rows against the rule's brake, or throws a `BrakeError`. It is the last step of the transaction that fires
 * them, so that the count holds exactly what was committed, and other replicas wait for it only briefly.
 */
export async function passBrake(tx: Sql, rule: Rule, rows: { id: string }[]): Promise<void> {
  const { brake } = rule.definition;
  if (!brake || rows.length === 0) return;
  const count = await readBrakeCount(tx, rule, brake);
  const room = roomOf(count, brake);
  if (rows.length > room) throw new BrakeError(rows.slice(0, room).map(({ id }) => id));
  const allowed = Math.min(rows.length, count.allowance ?? 0);
  await addToBrakeCount(tx, rule, count, { allowed, counted: rows.length - allowed });
}

/** For rows that were counted when they were claimed for a call, and then not called. */
export async function refundBrake(tx: Sql, rule: Rule, rows: number): Promise<void> {
  const { brake } = rule.definition;
  if (!brake || rows === 0) return;
  const count = await readBrakeCount(tx, rule, brake);
  const counted = Math.min(rows, count.used);
  const allowed = count.allowance === null ? 0 : rows - counted;
  await addToBrakeCount(tx, rule, count, { allowed: -allowed, counted: -counted });
}

/** Pauses the rule, after a row found no room. Resolves to false where there is room by now, as after a resume. */
export async function applyBrake({ db, observer }: Engine, rule: Rule): Promise<boolean> {
  const { brake } = rule.definition;
  if (!brake) return false;
  const reason = `It fired ${brake.over} rows within ${formatDuration(brake.perMs)}, and more are due.`;
  const result = await db.transaction(async (tx) => {
    if (roomOf(await readBrakeCount(tx, rule, brake), brake) > 0) return 'room';
    const pause = { rule: rule.name, pausedBy: 'brake', reason };
    const { count } = await tx.models.rulePause.createMany({ data: pause, skipDuplicates: true });
    if (count === 0) return 'paused before';
    const act = { kind: 'pause', rule: rule.name, via: 'brake', reason, detail: JSON.stringify(brake) };
    await tx.models.act.createMany({ data: act });
    return 'paused';
  });
  if (result === 'paused') observer.braked?.(rule, reason);
  return result !== 'room';
}

function roomOf({ used, allowance }: BrakeCount, { over }: BrakeSettings): number {
  return Math.max(over - used, 0) + (allowance ?? 0);
}
