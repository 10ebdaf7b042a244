import type { Database, Sql } from '../../database/database';
import { deleteWhere } from '../../database/delete-where';
import type { NewTimer, TimerTimes } from '../../database/store';
import type { Engine } from '../../firing/engine';
import { readPostponements } from '../../firing/postponements';
import { fireOnRead } from '../../firing/read-row';
import type { Rule } from '../../database/rule/rule';
import { needsWakeUp, remainingMs, type Schedule } from '../schedule';

/** What the operations on stored timers need. */
export interface Timers {
  engine: Engine;
  rule: Rule;
  schedule: Schedule;
}

export type Timer = Omit<NewTimer, 'deadline'> & TimerTimes;

/** Sets or moves a timer. One that has fired starts again, unless this is the same request once more. */
export async function setTimer(
  timers: Timers,
  request: NewTimer,
): Promise<{ timer: Timer; created: boolean }> {
  const { key, event, data, deadline } = request;
  const { before, timer } = await timers.engine.db.transaction(async (tx) => {
    const before = await selectTimer(tx, key, 'FOR UPDATE');
    return { before, timer: { key, event, data, ...(await tx.backend.store.putTimer(tx, request)) } };
  });
  if (timer.firedAtMs === null && needsWakeUp(before?.dueAtMs ?? Infinity, timer.dueAtMs, timer.nowMs)) {
    timers.schedule({ id: key, rule: timers.rule.name }, remainingMs(deadline, timer.nowMs));
  }
  return { timer, created: !before };
}

/** The timer, fired first if it is overdue. A postponed one has its later deadline. */
export async function readTimer({ engine, rule }: Timers, key: string): Promise<Timer | undefined> {
  const timer = await selectTimer(engine.db, key);
  if (timer?.firedAtMs !== null) return timer;
  const postponed = (await readPostponements(engine.db, rule, [key])).get(key);
  if (postponed) return { ...timer, dueAtMs: Math.max(timer.dueAtMs, postponed.untilMs ?? 0) };
  if (timer.dueAtMs > timer.nowMs) return timer;
  await fireOnRead(engine, rule, key);
  return selectTimer(engine.db, key);
}

/** Resolves to whether there was one. Its wake-up finds no row, and is dropped. */
export async function deleteTimer({ engine, rule }: Timers, key: string): Promise<boolean> {
  return engine.db.transaction(async ({ models }) => {
    const { count } = await models.timer.deleteMany({ where: { key } });
    // A later timer with this key must not inherit a postponement.
    await models.hold.deleteMany({ where: { rule: rule.name, rowId: key } });
    return count > 0;
  });
}

export async function pruneTimers(db: Database, retentionMs: number): Promise<void> {
  const { identifier, now, intervalMs } = db.backend.dialect;
  const key = { table: db.own.timers, column: identifier('key'), type: 'text' } as const;
  await deleteWhere(db, key, `fired_at < ${now} - ${intervalMs(retentionMs)}`);
}

async function selectTimer(sql: Sql, key: string, lock = ''): Promise<Timer | undefined> {
  const { identifier, epochMs, now } = sql.backend.dialect;
  const [timer] = await sql.rows<Timer>(
    `SELECT ${identifier('key')}, event, data, ${epochMs('due_at')} AS "dueAtMs", ${epochMs('fired_at')} AS "firedAtMs",
            ${epochMs(now)} AS "nowMs"
     FROM ${sql.own.timers} WHERE ${identifier('key')} = $1 ${lock}`,
    key,
  );
  return timer;
}
