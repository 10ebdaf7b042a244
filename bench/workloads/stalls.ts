// Finds out why a checkout was slow, by asking Postgres what the checkouts wait for while one is.
import type { Client } from 'pg';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Figures } from '../report/results';
import { SHOP_APPLICATION } from '../stage/stage';

export const STALL_MS = 50;
/** Asking costs CPU time, so it starts only once a checkout has waited this long. */
const ASK_AFTER_MS = 20;
const ASK_EVERY_MS = 10;

const CAUSES = ['stallsOnLock', 'stallsOnDisk', 'stallsOnCpu', 'stallsUnexplained'] as const;
type Cause = (typeof CAUSES)[number];

/** Checkouts queue for one stock row, so what holds up the first holds up all. No row is a wait of another kind. */
const CAUSE_SQL = `
  WITH shop AS (
    SELECT * FROM pg_stat_activity WHERE application_name = '${SHOP_APPLICATION}' AND datname = current_database())
  SELECT CASE
    WHEN bool_or(wait_event_type = 'Lock' AND NOT pg_blocking_pids(pid) <@ ARRAY(SELECT pid FROM shop)) THEN 'stallsOnLock'
    WHEN bool_or(wait_event_type = 'IO' OR wait_event LIKE 'WAL%') THEN 'stallsOnDisk'
    WHEN bool_or(wait_event IS NULL) THEN 'stallsOnCpu'
  END AS cause FROM shop WHERE state = 'active'`;

export interface Checkout {
  fromMs: number;
  /** Absent while it is under way. */
  toMs?: number;
}

interface Finding {
  fromMs: number;
  toMs: number;
  cause: Cause;
}

/** Watches a growing list of checkouts, in the order of their arrival, until `signal` aborts. */
export async function findCauses(
  client: Client,
  checkouts: Checkout[],
  signal: AbortSignal,
): Promise<Finding[]> {
  const findings: Finding[] = [];
  while (!signal.aborted) {
    const wakeAtMs = Date.now() + ASK_EVERY_MS;
    await sleep(ASK_EVERY_MS);
    const nowMs = Date.now();
    // This process, which is the shop, got no core.
    if (nowMs > wakeAtMs + ASK_EVERY_MS)
      findings.push({ fromMs: wakeAtMs, toMs: nowMs, cause: 'stallsOnCpu' });
    const oldest = checkouts.find(({ toMs }) => toMs === undefined);
    if (!oldest || nowMs - oldest.fromMs < ASK_AFTER_MS) continue;
    const { rows } = await client.query<{ cause: Cause | null }>({ name: 'cause', text: CAUSE_SQL });
    if (rows[0]?.cause)
      findings.push({ fromMs: nowMs - ASK_EVERY_MS, toMs: Date.now(), cause: rows[0].cause });
  }
  return findings;
}

/** Counts each stall under the cause that was seen for the longest part of it. */
export function countStalls(checkouts: Required<Checkout>[], findings: Finding[]): Figures {
  const causes = checkouts
    .filter(({ fromMs, toMs }) => toMs - fromMs > STALL_MS)
    .map((stall): Cause => {
      const overlapMs = ({ fromMs, toMs }: Finding) =>
        Math.max(0, Math.min(toMs, stall.toMs) - Math.max(fromMs, stall.fromMs));
      const seenMs = CAUSES.map((cause) =>
        findings.reduce((sum, finding) => sum + (finding.cause === cause ? overlapMs(finding) : 0), 0),
      );
      const longestMs = Math.max(...seenMs);
      return (longestMs > 0 ? CAUSES[seenMs.indexOf(longestMs)] : undefined) ?? 'stallsUnexplained';
    });
  return Object.fromEntries(CAUSES.map((cause) => [cause, causes.filter((found) => found === cause).length]));
}
