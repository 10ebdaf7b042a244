import type { Sql } from '../database/database';

export async function removeRelayed(sql: Sql, batchIds: string[]): Promise<void> {
  const { deleteByKey, oneOf, list } = sql.backend.dialect;
  await sql.run(`${deleteByKey(sql.own.outbox)} WHERE ${oneOf('id', '$1', 'bigint')}`, list(batchIds));
}

/** No queue was bound for these, so they wait for a replay. */
export async function markUnrouted(sql: Sql, batchIds: string[]): Promise<void> {
  const { byKey, oneOf, list } = sql.backend.dialect;
  await sql.run(
    `UPDATE ${byKey(sql.own.outbox)} SET relay_at = NULL WHERE ${oneOf('id', '$1', 'bigint')}`,
    list(batchIds),
  );
}
