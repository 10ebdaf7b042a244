import type { Database, Sql } from '../../database/database';
import { epochMs, intervalMs } from '../../database/sql-text';
import type { Engine } from '../../firing/engine';
import { fireOnRead } from '../../firing/read-row';
import type { Rule } from '../../database/rule/rule';
import { deadlineSql, needsWakeUp, remainingMs, type GivenDeadline, type Schedule } from '../schedule';

/** What the operations on stored timers need. */
export interface Timers {
  engine: Engine;
  rule: Rule;
  schedule: Schedule;
}

export interface Timer {
  key: string;
  event: string;
  /** JSON text. */
  data: string | null;
  dueAtMs: number;
  firedAtMs: number | null;
  /** The database's clock. */
  nowMs: number;
}

export interface TimerRequest extends Pick<Timer, 'key' | 'event' | 'data'> {
  deadline: GivenDeadline;
}

const COLUMNS = `key, event, data, ${epochMs('due_at')} AS "dueAtMs", ${epochMs('fired_at')} AS "firedAtMs",
                 ${epochMs('clock_timestamp()')} AS "nowMs"`;

/** Sets or moves a timer. One that has fired starts again, unless this is the same request once more. */
export async function setTimer(
  timers: Timers,
  request: TimerRequest,
): Promise<{ timer: Timer; created: boolean }> {
  const { key, event, data, deadline } = request;
  const dueAt = deadlineSql(deadline, '$2');
  const { before, timer } = await timers.engine.db.transaction(async (tx) => {
    const before = await selectTimer(tx, key, 'FOR UPDATE');
    const [timer] = await tx.rows<Timer>(
      `INSERT INTO ${tx.own.timers} (key, due_at, event, data) VALUES ($1, ${dueAt.sql}, $3, $4)
       ON CONFLICT (key) DO UPDATE SET due_at = excluded.due_at, event = excluded.event, data = excluded.data,
         fired_at = CASE WHEN (timers.due_at, timers.event, timers.data)
                         IS NOT DISTINCT FROM (excluded.due_at, excluded.event, excluded.data) THEN timers.fired_at END
       RETURNING ${COLUMNS}`,
      key,
      dueAt.value,
      event,
      data,
    );
    return { before, timer: timer as Timer };
  });
  if (timer.firedAtMs === null && needsWakeUp(before?.dueAtMs ?? Infinity, timer.dueAtMs, timer.nowMs)) {
    timers.schedule({ id: key, rule: timers.rule.name }, remainingMs(deadline, timer.nowMs));
  }
  return { timer, created: !before };
}

/** The timer, fired first if it is overdue. */
export async function readTimer({ engine, rule }: Timers, key: string): Promise<Timer | undefined> {
  const timer = await selectTimer(engine.db, key);
  if (timer?.firedAtMs !== null || timer.dueAtMs > timer.nowMs) return timer;
  await fireOnRead(engine, rule, key);
  return selectTimer(engine.db, key);
}

/** Resolves to whether there was one. Its wake-up finds no row, and is dropped. */
export async function deleteTimer({ engine }: Timers, key: string): Promise<boolean> {
  const { count } = await engine.db.transaction(({ models }) => models.timer.deleteMany({ where: { key } }));
  return count > 0;
}

export async function pruneTimers(db: Database, retentionMs: number): Promise<void> {
  await db.run(`DELETE FROM ${db.own.timers} WHERE fired_at < now() - ${intervalMs(retentionMs)}`);
}

async function selectTimer(sql: Sql, key: string, lock = ''): Promise<Timer | undefined> {
  const [timer] = await sql.rows<Timer>(
    `SELECT ${COLUMNS} FROM ${sql.own.timers} WHERE key = $1 ${lock}`,
    key,
  );
  return timer;
}
