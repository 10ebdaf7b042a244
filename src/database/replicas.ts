import type { Sql } from './database';
import { intervalMs } from './sql-text';

export const HEARTBEAT_MS = 5000;
/** A replica that was killed is taken for running until then. */
const LIVE_MS = 3 * HEARTBEAT_MS;

export interface Replica {
  name: string;
  /** `null` where it uses no broker. */
  vhost: string | null;
  rules: { name: string; table: string; digest: string }[];
}

/** Also forgets the replicas that died without a word. */
export async function recordHeartbeat(sql: Sql, id: string, { name, vhost, rules }: Replica): Promise<void> {
  const { replicas } = sql.own;
  await sql.run(
    `WITH dead AS (
       DELETE FROM ${replicas} WHERE id IN (
         SELECT id FROM ${replicas} WHERE id <> $1::uuid AND seen_at < now() - interval '1 hour' FOR UPDATE SKIP LOCKED))
     INSERT INTO ${replicas} (id, name, vhost, rules, seen_at) VALUES ($1::uuid, $2, $3, $4::jsonb, now())
     ON CONFLICT (id) DO UPDATE SET seen_at = excluded.seen_at`,
    id,
    name,
    vhost,
    JSON.stringify(rules),
  );
}

export async function removeReplica(sql: Sql, id: string): Promise<void> {
  await sql.run(`DELETE FROM ${sql.own.replicas} WHERE id = $1::uuid`, id);
}

export function readLiveReplicas(sql: Sql): Promise<Replica[]> {
  return sql.rows(
    `SELECT name, vhost, rules FROM ${sql.own.replicas} WHERE seen_at > now() - ${intervalMs(LIVE_MS)} ORDER BY name`,
  );
}
