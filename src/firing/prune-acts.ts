import type { Sql } from '../database/database';
import { deleteWhere } from '../database/delete-where';

export function pruneActs(sql: Sql, retentionMs: number): Promise<void> {
  const { now, intervalMs } = sql.backend.dialect;
  const key = { table: sql.own.acts, column: 'id', type: 'bigint' } as const;
  return deleteWhere(sql, key, `acted_at < ${now} - ${intervalMs(retentionMs)}`);
}
