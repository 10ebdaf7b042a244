import { productMemory, scheduleAll, withContender, type Closer } from '../contenders/closer';
import type { Contender } from '../contenders/contender';
import type { Figures } from '../report/results';
import { cpuMs, LATENESS_MS, selectNumber, sleepUntil, waitUntil } from '../stage/observe';
import { loadOrders } from '../stage/orders';
import type { Servers } from '../stage/servers';
import { onStage, settle, type Stage } from '../stage/stage';

/** The machine is left alone for this long before the deadline. */
const QUIET_MS = 300;
const HEADROOM = 1.25;

export interface Burst {
  stage: Stage;
  closer: Closer;
  count: number;
  dueAtMs: number;
  /** Resolves, after the last commit, to the figures that every burst has. */
  finish: () => Promise<Figures & { elapsedMs: number }>;
}

export interface BurstOptions {
  count: number;
  /** The wake-ups name no timeout, so they hop down the wait queues, and are still at it at the deadline. */
  hops?: boolean;
  /** Only the first order is scheduled, so the broker has nothing else to do during the burst. */
  oneWakeUp?: boolean;
  /** Runs before the orders are loaded. It may return what undoes it. */
  prepare?: (stage: Stage, timeoutMs: number) => Promise<(() => Promise<unknown>) | undefined>;
  /** Called shortly before the deadline. */
  watch?: (burst: Burst) => Promise<Figures>;
}

/** How long the two steps of the set-up last took, by contender and size. */
const setUpTimes = new Map<string, { loadMs: number; scheduleMs: number }>();

/**
 * Orders that are all due at one instant. Scheduling starts one timeout before it, so the first message of a
 * TTL queue expires at the deadline, and the rest as fast as they were published. The deadline is fixed first, so a
 * set-up that was not over in time is thrown away, and made again with more time.
 */
export async function stageBurst(
  servers: Servers,
  contender: Contender,
  options: BurstOptions,
  headroom = HEADROOM,
): Promise<Figures> {
  const { count, hops, oneWakeUp, prepare, watch = (burst: Burst) => burst.finish() } = options;
  const key = `${contender.name} ${count} ${String(hops)} ${String(oneWakeUp)}`;
  const expected = setUpTimes.get(key) ?? { loadMs: 100 + count * 0.02, scheduleMs: 200 + count * 0.06 };
  const timeoutMs = Math.ceil((expected.scheduleMs * headroom + QUIET_MS) / 1000) * 1000;

  const figures = await onStage(servers, (stage) =>
    withContender(
      stage,
      contender,
      async (scheduler, closer) => {
        const undo = await prepare?.(stage, timeoutMs);
        try {
          const startMs = Date.now();
          const dueAtMs = startMs + Math.ceil(expected.loadMs * headroom) + QUIET_MS + timeoutMs;
          const ids = await loadOrders(stage.pool, 'burst', count, dueAtMs);
          const orders = ids.map((id) => ({ id, dueAtMs, timeoutMs: hops ? undefined : timeoutMs }));
          const loadMs = Date.now() - startMs;
          setUpTimes.set(key, { ...expected, loadMs });
          if (Date.now() > dueAtMs - timeoutMs) return undefined;

          await sleepUntil(dueAtMs - timeoutMs);
          // Alone, because a TTL starts on arrival, and a thousand calls at once take a while to leave.
          await scheduleAll(scheduler, orders.slice(0, 1));
          if (!oneWakeUp) await scheduleAll(scheduler, orders.slice(1));
          await settle(stage);
          setUpTimes.set(key, { loadMs, scheduleMs: Date.now() - (dueAtMs - timeoutMs) });
          if (Date.now() > dueAtMs - QUIET_MS) return undefined;

          await sleepUntil(dueAtMs - QUIET_MS / 2);
          return await watch({
            stage,
            closer,
            count,
            dueAtMs,
            finish: startMeter(stage, closer, count),
          });
        } finally {
          await undo?.();
        }
      },
      timeoutMs,
    ),
  );
  if (figures) return figures;
  console.error(`The set-up of ${contender.name} ran into the deadline. Making it again.`);
  return stageBurst(servers, contender, options, headroom * HEADROOM);
}

function startMeter({ pool, servers, redis }: Stage, closer: Closer, count: number): Burst['finish'] {
  const readCpu = () => ({
    postgres: cpuMs([servers.postgres.pid]),
    broker: cpuMs([servers.rabbit.pid, redis.pid]),
    closer: cpuMs([closer.pid]),
  });
  const reaches = async (aggregate: string) =>
    (await selectNumber(pool, `SELECT ${aggregate} FROM history`)) >= count;
  const before = readCpu();
  return async () => {
    // The first query costs nothing, so that watching takes no time from the contender.
    await waitUntil('the burst was closed', async () => (await reaches('max(id)')) && reaches('count(*)'));
    const after = readCpu();
    const elapsedMs = await selectNumber(pool, `SELECT max(${LATENESS_MS}) FROM history`);
    return {
      orders: count,
      elapsedMs,
      perSecond: (count / elapsedMs) * 1000,
      postgresCpuMs: after.postgres - before.postgres,
      brokerCpuMs: after.broker - before.broker,
      closerCpuMs: after.closer - before.closer,
      ...productMemory(closer),
    };
  };
}
