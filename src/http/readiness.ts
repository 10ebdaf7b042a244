import { inTime } from '../admin/reports/pacing';
import type { Sql } from '../database/database';
import { describeError } from '../database/errors';
import type { Problem } from '../observe/problems';
import { readAvailability } from '../firing/pause';
import { pollerName } from '../workers/due-poller';
import type { Workers } from '../workers/workers';

const PING_TIMEOUT_MS = 2000;

export interface Readiness {
  ready: boolean;
  degraded: Problem[];
}

/**
 * Ready means able to close orders. Where the sweep is on, a lost broker only degrades that, and a pause is by
 * request: taking every replica out of its load balancer for either would stop the checkout as well.
 */
export async function checkReadiness(
  workers: Workers,
  sweeps: boolean,
  problems: Problem[],
): Promise<Readiness> {
  const { failure, paused } = await ping(workers.engine.db);
  const { topology, consumer, links, rules } = workers;
  const degraded = [...problems];
  if (failure) degraded.unshift({ part: 'postgres', reason: failure });
  if (paused) degraded.push({ part: 'firing', reason: 'paused; "order-timeout resume" ends that' });
  if (topology.state === 'unknown') degraded.push({ part: 'topology', reason: 'not declared yet' });
  const consumes = consumer.state !== 'stopped' && links.consuming.connected;
  if (!consumes && !degraded.some(({ part }) => part === 'closer'))
    degraded.push({ part: 'closer', reason: 'not consuming' });
  const canFire = consumes || (sweeps && consumer.hasStarted);
  // Postgres answers, but the orders' table is gone, say, or the grant on it.
  const unusable = rules.defaults.every((rule) => problems.some(({ part }) => part === pollerName(rule)));
  return { ready: !failure && topology.state === 'declared' && canFire && !unusable, degraded };
}

async function ping(sql: Sql): Promise<{ failure?: string; paused?: boolean }> {
  try {
    const { paused, readOnly } = await inTime(readAvailability(sql), PING_TIMEOUT_MS);
    return { paused, failure: readOnly ? 'the server is read-only' : undefined };
  } catch (error) {
    return { failure: describeError(error) };
  }
}
