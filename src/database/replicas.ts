import type { Sql } from './database';

export const HEARTBEAT_MS = 2000;
/** A replica that is silent for longer does not count as closing orders. */
const ACTIVE_MS = 5000;
/** Until then it is still one of ours, so that a stall does not make its consumer look like a stranger's. */
const LIVE_MS = 15_000;
const FORGOTTEN_MS = 3_600_000;

export interface Replica {
  name: string;
  /** `null` where it uses no broker. */
  vhost: string | null;
  rules: { name: string; table: string; digest: string }[];
}

export async function recordHeartbeat(sql: Sql, id: string, { name, vhost, rules }: Replica): Promise<void> {
  const { replicas } = sql.own;
  const { now, onConflict } = sql.backend.dialect;
  await sql.run(
    `INSERT INTO ${replicas} (id, name, vhost, rules, seen_at) VALUES ($1, $2, $3, $4, ${now})
     ${onConflict('id')} seen_at = ${now}`,
    id,
    name,
    vhost,
    JSON.stringify(rules),
  );
}

/** Forgets the replicas that died without a word. */
export async function pruneReplicas(sql: Sql): Promise<void> {
  const { now, intervalMs } = sql.backend.dialect;
  await sql.run(`DELETE FROM ${sql.own.replicas} WHERE seen_at < ${now} - ${intervalMs(FORGOTTEN_MS)}`);
}

export async function isAnyReplicaActive(sql: Sql): Promise<boolean> {
  const { now, intervalMs } = sql.backend.dialect;
  const text = `SELECT name FROM ${sql.own.replicas} WHERE seen_at > ${now} - ${intervalMs(ACTIVE_MS)} LIMIT 1`;
  return (await sql.rows(text)).length > 0;
}

export async function removeReplica(sql: Sql, id: string): Promise<void> {
  await sql.run(`DELETE FROM ${sql.own.replicas} WHERE id = $1`, id);
}

export async function readLiveReplicas(sql: Sql): Promise<Replica[]> {
  const { now, intervalMs, text } = sql.backend.dialect;
  const rows = await sql.rows<Omit<Replica, 'rules'> & { rules: string }>(
    `SELECT name, vhost, ${text('rules')} AS rules FROM ${sql.own.replicas}
     WHERE seen_at > ${now} - ${intervalMs(LIVE_MS)} ORDER BY name`,
  );
  return rows.map((row) => ({ ...row, rules: JSON.parse(row.rules) as Replica['rules'] }));
}
