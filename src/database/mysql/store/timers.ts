import type { Sql } from '../../database';
import type { NewTimer, TimerTimes } from '../../store';
import { epochMs, intervalMs, NOW, valueSql } from '../sql-text';

export async function putTimer(tx: Sql, { key, event, data, deadline }: NewTimer): Promise<TimerTimes> {
  const { timers } = tx.own;
  const dueAt = 'at' in deadline ? valueSql(deadline.at) : `${NOW} + ${intervalMs(deadline.delayMs)}`;
  // `fired_at` comes first, while the other columns still have their old values.
  await tx.run(
    `INSERT INTO ${timers} (\`key\`, due_at, event, data) VALUES ($1, ${dueAt}, $2, $3)
     ON DUPLICATE KEY UPDATE
       fired_at = IF(due_at = VALUES(due_at) AND event = VALUES(event) AND data <=> VALUES(data), fired_at, NULL),
       due_at = VALUES(due_at), event = VALUES(event), data = VALUES(data)`,
    key,
    event,
    data,
  );
  const [times] = await tx.rows<TimerTimes>(
    `SELECT ${epochMs('due_at')} AS dueAtMs, ${epochMs('fired_at')} AS firedAtMs, ${epochMs(NOW)} AS nowMs
     FROM ${timers} WHERE \`key\` = $1`,
    key,
  );
  return times as TimerTimes;
}
