import type { QueryResult } from 'pg';
import { serverError } from '../errors';
import { Connection } from './connection';
import type { Address } from './url';

/** What a fresh connection finds out about the others. */
export type Activity =
  /** Nothing takes the connection. */
  | { kind: 'unreachable' }
  /** It is refused, as with "too many connections", or waits in a pooler's queue. */
  | { kind: 'unknown' }
  /** `working` has the pids of this user's backends that are not waiting for their client. */
  | { kind: 'direct' | 'pooled'; working: number[] };

/**
 * `ALTER ROLE … SET role` hides the user's own sessions until the role is put aside. The wait event is reported
 * whatever `track_activities` says, and one that is hidden all the same counts as work.
 */
const WORKING = `
  SET LOCAL ROLE NONE;
  SELECT pg_backend_pid() AS pid, ARRAY(
    SELECT pid FROM pg_stat_activity
    WHERE pid <> pg_backend_pid() AND usename = session_user AND datname = current_database()
      AND wait_event_type IS DISTINCT FROM 'Client') AS working`;

export async function readActivity({ config }: Address): Promise<Activity> {
  const probe = new Connection({ ...config, query_timeout: config.connectionTimeoutMillis });
  try {
    await probe.connect();
    const [, result] = (await probe.query(WORKING)) as unknown as QueryResult[];
    const { pid, working } = result?.rows[0] as { pid: number; working: number[] };
    return { kind: pid === probe.processID ? 'direct' : 'pooled', working };
  } catch (error) {
    return { kind: probe.bytesRead > 0 || serverError(error) ? 'unknown' : 'unreachable' };
  } finally {
    void probe.end().catch(() => undefined);
  }
}
