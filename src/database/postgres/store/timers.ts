import type { Sql } from '../../database';
import { epochMs, fromEpochMs, intervalMs } from '../../sql-text';
import type { NewTimer, TimerTimes } from '../../store';

export async function putTimer(tx: Sql, { key, event, data, deadline }: NewTimer): Promise<TimerTimes> {
  const dueAt = 'at' in deadline ? fromEpochMs('$2::float8') : `now() + ${intervalMs('$2::float8')}`;
  const [times] = await tx.rows<TimerTimes>(
    `INSERT INTO ${tx.own.timers} (key, due_at, event, data) VALUES ($1, ${dueAt}, $3, $4)
     ON CONFLICT (key) DO UPDATE SET due_at = excluded.due_at, event = excluded.event, data = excluded.data,
       fired_at = CASE WHEN (timers.due_at, timers.event, timers.data)
                       IS NOT DISTINCT FROM (excluded.due_at, excluded.event, excluded.data) THEN timers.fired_at END
     RETURNING ${epochMs('due_at')} AS "dueAtMs", ${epochMs('fired_at')} AS "firedAtMs",
               ${epochMs('clock_timestamp()')} AS "nowMs"`,
    key,
    'at' in deadline ? deadline.at.getTime() : deadline.delayMs,
    event,
    data,
  );
  return times as TimerTimes;
}
