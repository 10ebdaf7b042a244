import { productMemory, scheduleAll, scheduleBurst, withContender, type Closer } from '../contenders/closer';
import type { Contender, Scheduler } from '../contenders/contender';
import type { Figures } from '../report/results';
import { cpuMeter, LATENESS_MS, selectNumber, sleepUntil, waitUntil } from '../stage/observe';
import type { Servers } from '../stage/servers';
import { BUNDLED_SHOP, onStage, settle, type Shop, type Stage } from '../stage/stage';

/** The machine is left alone for this long before the deadline. */
const QUIET_MS = 300;
const HEADROOM = 1.3;
const SET_UP_TRIES = 8;
export const WARM_UP_ORDERS = 200;
/** A first guess at the time that scheduling an order takes. */
const SCHEDULE_MS: Record<Contender['kind'], number> = {
  product: 0.16,
  'other build': 0.16,
  peer: 0.12,
  'product in bulk': 0.005,
  limit: 0.005,
  poller: 0.005,
};

export interface Burst {
  stage: Stage;
  contender: Contender;
  closer: Closer;
  count: number;
  dueAtMs: number;
  timeoutMs: number;
  /** The CPU time of the closer, the database and the broker since just before the deadline. */
  cpu: () => Figures;
  /** Resolves, after the last commit, to the figures that every burst has. */
  finish: () => Promise<Figures & { elapsedMs: number }>;
}

export interface BurstOptions {
  count: number;
  shop?: Shop;
  /** Runs before the orders are loaded. */
  prepare?: (stage: Stage) => Promise<void>;
  /** Called shortly before the deadline. */
  watch?: (burst: Burst) => Promise<Figures>;
}

/** How long the two steps of the set-up last took, by contender, shop and size. */
const setUpTimes = new Map<string, { loadMs: number; scheduleMs: number }>();

/**
 * Orders that are all due at one instant. The deadline is fixed first, so a set-up that was not over in time is
 * thrown away, before anything is measured, and made again with more time.
 */
export async function stageBurst(
  servers: Servers,
  contender: Contender,
  options: BurstOptions,
): Promise<Figures> {
  for (let tries = 1; tries <= SET_UP_TRIES; tries++) {
    const figures = await tryBurst(servers, contender, options, HEADROOM ** tries);
    if (figures) return figures;
    console.error(`The set-up of ${contender.name} ran into the deadline. Making it again.`);
  }
  throw new Error(`The set-up ran into the deadline ${SET_UP_TRIES} times.`);
}

function tryBurst(servers: Servers, contender: Contender, options: BurstOptions, headroom: number) {
  const { count, shop = BUNDLED_SHOP, prepare, watch = (burst: Burst) => burst.finish() } = options;
  const key = `${contender.name} ${shop.tables.schema} ${count}`;
  const expected = setUpTimes.get(key) ?? {
    loadMs: 100 + count * shop.setUp.loadMsPerOrder,
    scheduleMs: shop.setUp.settleMs + count * SCHEDULE_MS[contender.kind],
  };
  const timeoutMs = Math.ceil((expected.scheduleMs * headroom + QUIET_MS) / 500) * 500;

  const run = (stage: Stage) =>
    withContender(
      stage,
      { settings: shop.settings, ...contender },
      async (scheduler, closer) => {
        await warmUp(stage, shop, scheduler);
        await prepare?.(stage);
        const startMs = Date.now();
        const dueAtMs = startMs + Math.ceil(expected.loadMs * headroom) + QUIET_MS + timeoutMs;
        const orders = (await shop.loadOrders(stage.pool, count, dueAtMs)).map((id) => ({
          id,
          dueAtMs,
          timeoutMs,
        }));
        const loadMs = Date.now() - startMs;
        setUpTimes.set(key, { ...expected, loadMs });
        // So that the first message expires at the deadline, and the rest as fast as they were published.
        if (contender.broker === 'rabbit') {
          if (Date.now() > dueAtMs - timeoutMs) return undefined;
          await sleepUntil(dueAtMs - timeoutMs);
        }
        const scheduledAtMs = Date.now();
        await scheduleBurst(scheduler, orders);
        await settle(stage);
        setUpTimes.set(key, { loadMs, scheduleMs: Date.now() - scheduledAtMs });
        if (Date.now() > dueAtMs - QUIET_MS) return undefined;

        await sleepUntil(dueAtMs - QUIET_MS / 2);
        const cpu = cpuMeter({
          closerCpuMs: closer.pid,
          databaseCpuMs: servers.postgres.pid,
          brokerCpuMs: brokerPid(stage, contender),
        });
        const burst = { stage, contender, closer, count, dueAtMs, timeoutMs, cpu };
        return watch({ ...burst, finish: () => untilLastCommit(burst) });
      },
      timeoutMs,
    );
  return onStage(servers, run, shop);
}

/** A process in a shop has closed orders before, so its code is loaded and its connections are open. */
async function warmUp(stage: Stage, shop: Shop, scheduler: Scheduler): Promise<void> {
  const dueAtMs = Date.now();
  const ids = await shop.loadOrders(stage.pool, WARM_UP_ORDERS, dueAtMs);
  await scheduleAll(
    scheduler,
    ids.map((id) => ({ id, dueAtMs })),
  );
  await untilClosed(stage, WARM_UP_ORDERS);
}

export function brokerPid({ servers, redis }: Stage, { broker }: Contender): number | undefined {
  return broker && { rabbit: servers.rabbit, redis }[broker].pid;
}

export async function untilClosed({ pool }: Stage, count: number): Promise<void> {
  const reaches = async (aggregate: string) =>
    (await selectNumber(pool, `SELECT ${aggregate} FROM history`)) >= count;
  // The first query costs nothing, so that watching takes no time from the contender.
  await waitUntil('the burst was closed', async () => (await reaches('max(id)')) && reaches('count(*)'));
}

async function untilLastCommit({ stage, closer, count, dueAtMs, cpu }: Omit<Burst, 'finish'>) {
  await untilClosed(stage, WARM_UP_ORDERS + count);
  const used = cpu();
  const elapsedMs = await selectNumber(
    stage.pool,
    `SELECT max(${LATENESS_MS}) FROM history WHERE due_at = $1`,
    new Date(dueAtMs),
  );
  return { elapsedMs, perSecond: (count / elapsedMs) * 1000, ...used, ...productMemory(closer) };
}
