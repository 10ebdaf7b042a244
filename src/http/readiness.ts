import { inTime } from '../admin/reports/pacing';
import type { Sql } from '../database/database';
import { describeError } from '../database/errors';
import type { Problem } from '../observe/problems';
import { readAvailability } from '../firing/pause';
import type { BrokerWorkers } from '../workers/broker-workers';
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
  const { broker, rules } = workers;
  const degraded = [...problems];
  if (failure) degraded.unshift({ part: 'postgres', reason: failure });
  if (paused) degraded.push({ part: 'firing', reason: 'paused; "order-timeout resume" ends that' });
  const canFire = !broker || checkBroker(broker, sweeps, degraded);
  // Postgres answers, but the orders' table is gone, say, or the grant on it.
  const unusable = rules.defaults.every((rule) => problems.some(({ part }) => part === pollerName(rule)));
  return { ready: !failure && canFire && !unusable, degraded };
}

/** Adds what is wrong to `degraded`, and says whether rules can fire all the same. */
function checkBroker(
  { topology, consumer, links }: BrokerWorkers,
  sweeps: boolean,
  degraded: Problem[],
): boolean {
  if (topology.state === 'unknown') degraded.push({ part: 'topology', reason: 'not declared yet' });
  const consumes = consumer.state !== 'stopped' && links.consuming.connected;
  if (!consumes && !degraded.some(({ part }) => part === 'closer'))
    degraded.push({ part: 'closer', reason: 'not consuming' });
  return topology.state === 'declared' && (consumes || (sweeps && consumer.hasStarted));
}

async function ping(sql: Sql): Promise<{ failure?: string; paused?: boolean }> {
  try {
    const { paused, readOnly } = await inTime(readAvailability(sql), PING_TIMEOUT_MS);
    return { paused, failure: readOnly ? 'the server is read-only' : undefined };
  } catch (error) {
    return { failure: describeError(error) };
  }
}
