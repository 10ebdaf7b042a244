import { eventually } from '../../support/waiting';
import type { Fault, Scene } from '../inject/fault';
import type { Shop } from '../shops/shop';
import { instantAt } from '../stage/database';
import { inspectQueue } from '../stage/inspect';
import type { Stage } from '../stage/stage';

/** Far above what is usual, so that a busy machine does not fail a run. */
export const PATIENCE_MS = 120_000;
/** A healthy order is starved if it stays overdue this long while the service is sound. */
export const STARVED_MS = 60_000;

export interface Recovery {
  /** Until an order was closed with nobody asking for it. */
  closingMs: number;
  /** Until every replica was sound again, a wake-up had closed an order, and none was left overdue from the fault. */
  wholeMs: number;
  /** The orders that were left overdue all the same. */
  starved: string[];
}

/** Rejects unless every replica is ready, undegraded and consuming. */
export async function requireSound(stage: Stage): Promise<void> {
  for (const { service } of stage.replicas) {
    const answer = await service?.request('GET', '/readyz');
    const degraded = (answer?.body as { degraded?: unknown[] } | undefined)?.degraded;
    if (answer?.status !== 200 || degraded?.length !== 0) {
      throw new Error(`/readyz answers ${answer?.status} ${JSON.stringify(answer?.body)}`);
    }
  }
  const { consumerCount } = await inspectQueue(stage, 'order-timeout.close');
  if (consumerCount < stage.replicas.length)
    throw new Error(`The close queue has ${consumerCount} consumers.`);
}

/** Resolves to the orders that are due by now, could close, and have not at the limit. */
export async function findStarved(shop: Shop, limitMs: number): Promise<string[]> {
  const nowMs = Date.now();
  const isCaughtUp = async () => (await shop.findOverdue(nowMs)).length === 0;
  return eventually(isCaughtUp, limitMs).then(
    () => [],
    () => shop.findOverdue(nowMs),
  );
}

async function firstCloseMs({ stage, shop }: Scene, sinceMs: number, sources: string[]): Promise<number> {
  const { sql, own, epochMs, committedAt } = stage.database;
  const [row] = await sql<{ atMs: number | null }>(
    `SELECT ${epochMs('min(committed_at)')} AS "atMs"
     FROM (SELECT rule, source, fired_at, ${committedAt} AS committed_at FROM ${own}history ORDER BY id DESC LIMIT 5000) latest
     WHERE rule = '${shop.rule}' AND source IN ('${sources.join("', '")}') AND fired_at > ${instantAt(sinceMs)}`,
  );
  if (!row?.atMs) throw new Error(`No order was closed by ${sources.join(' or ')}.`);
  return row.atMs - sinceMs;
}

/** Times are counted from this call, which is made as the fault ends. */
export async function awaitRecovery(scene: Scene, fault: Fault, patienceMs: number): Promise<Recovery> {
  const { stage, shop } = scene;
  const sinceMs = Date.now();
  const closingMs = await eventually(
    () => firstCloseMs(scene, sinceMs, ['message', 'backlog', 'sweep']),
    patienceMs,
  );
  await eventually(() => fault.requireMended?.(stage), patienceMs);
  await eventually(() => requireSound(stage), patienceMs);
  const [starved] = await Promise.all([
    findStarved(shop, Math.min(patienceMs, STARVED_MS)),
    eventually(() => firstCloseMs(scene, sinceMs, ['message', 'backlog']), patienceMs),
  ]);
  return { closingMs, wholeMs: Date.now() - sinceMs, starved };
}
