import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { productMemory, scheduleAll, withContender, type Closer } from '../contenders/closer';
import type { Contender, Scheduler } from '../contenders/contender';
import type { Figures } from '../report/results';
import { cpuMeter, LATENESS_MS, percentile, selectNumber, sleepUntil, waitUntil } from '../stage/observe';
import { orderId, payOrders, placeOrders, type Order } from '../stage/orders';
import { onStage, type Stage } from '../stage/stage';
import { interleave, ofKind, type Bench, type Sizes } from './workload';

const TICK_MS = 10;
const PAYING_TAKES_MS = 200;
const TIMEOUTS_MS = [1000, 2000];
const KINDS = ['product', 'other build', 'peer', 'poller'] as const;

interface Traffic {
  perSecond: number;
  paidInTen: number;
  warmUpMs: number;
  windowMs: number;
}

interface Running {
  label: string;
  stage: Stage;
  scheduler: Scheduler;
  closer: Closer;
}

export function busy(bench: Bench): Promise<void> {
  return interleave(
    bench,
    ofKind(bench, ...KINDS).map((contender) => ({
      label: contender.name,
      measure: () => onStage(bench.servers, (stage) => measureBusy(stage, contender, bench.sizes)),
    })),
  );
}

export function measureBusy(stage: Stage, contender: Contender, sizes: Sizes): Promise<Figures> {
  const traffic = {
    perSecond: sizes.busyPerSecond,
    paidInTen: 7,
    warmUpMs: sizes.busyWindowMs,
    windowMs: sizes.busyWindowMs,
  };
  return whileRunning(stage, contender, (running) => measure(running, traffic));
}

/** Five orders a second leave the machine nearly idle, so the contenders run side by side, each on its own stage. */
export function quiet(bench: Bench): Promise<void> {
  const { workload, servers, sizes, runs, results } = bench;
  const traffic = { perSecond: 5, paidInTen: 0, warmUpMs: 0, windowMs: sizes.quietWindowMs };
  async function start([next, ...rest]: Contender[], all: Running[]): Promise<void> {
    if (next)
      return onStage(servers, (stage) =>
        whileRunning(stage, next, (running) => start(rest, [...all, running])),
      );
    for (let run = 1; run <= runs; run++) {
      await Promise.all(
        all.map((running) =>
          results.record({ workload, label: running.label, run }, () => measure(running, traffic)),
        ),
      );
    }
  }
  return start(ofKind(bench, ...KINDS), []);
}

function whileRunning<T>(
  stage: Stage,
  contender: Contender,
  work: (running: Running) => Promise<T>,
): Promise<T> {
  const tuning = { ...contender.tuning, ...contender.steadyTuning } as Contender['tuning'];
  return withContender(stage, { ...contender, tuning }, (scheduler, closer) =>
    work({ label: contender.name, stage, scheduler, closer }),
  );
}

/** Counts the orders that are due in a window, which opens after the longest timeout and the warm-up. */
async function measure(running: Running, traffic: Traffic): Promise<Figures> {
  const { stage, closer } = running;
  const opensMs = Date.now() + Math.max(...TIMEOUTS_MS) + traffic.warmUpMs;
  const window = [new Date(opensMs), new Date(opensMs + traffic.windowMs)];
  const cpu = cpuMeter({ closerCpuMs: closer.pid });
  await trade(running, traffic, opensMs + traffic.windowMs);

  const open = `SELECT count(*) FROM orders WHERE status = 'pending' AND expires_at BETWEEN $1 AND $2`;
  await waitUntil(
    'all were closed',
    async () => (await selectNumber(stage.pool, open, ...window)) === 0,
    60_000,
  );
  const { rows } = await stage.pool.query<{ ms: number }>(
    `SELECT ${LATENESS_MS} AS ms FROM history WHERE due_at BETWEEN $1 AND $2`,
    window,
  );
  const lateness = rows.map(({ ms }) => ms);
  return {
    closed: lateness.length,
    early: lateness.filter((ms) => ms < 0).length,
    p50Ms: percentile(lateness, 0.5),
    p99Ms: percentile(lateness, 0.99),
    ...cpu(),
    ...productMemory(closer),
  };
}

/** Places, schedules and pays orders. Each comes at a random moment of its turn, so that none keeps step with a poller. */
async function trade({ stage: { pool }, scheduler }: Running, traffic: Traffic, untilMs: number) {
  const [series, startMs] = [randomUUID().slice(0, 8), Date.now()];
  const followUps: Promise<unknown>[] = [];
  let [placed, nextMs] = [0, startMs];
  while (Date.now() < untilMs) {
    const nowMs = Date.now();
    const orders: Order[] = [];
    const paid: string[] = [];
    while (nextMs <= nowMs) {
      const [id, timeoutMs] = [orderId(series, placed), Number(TIMEOUTS_MS[placed % TIMEOUTS_MS.length])];
      orders.push({ id, dueAtMs: nowMs + timeoutMs, timeoutMs });
      if (placed % 10 < traffic.paidInTen) paid.push(id);
      nextMs = startMs + ((++placed + Math.random()) * 1000) / traffic.perSecond;
    }
    if (orders.length > 0) await placeOrders(pool, orders);
    followUps.push(scheduleAll(scheduler, orders));
    if (paid.length > 0) followUps.push(sleep(PAYING_TAKES_MS).then(() => payOrders(pool, paid)));
    await sleepUntil(Math.max(nowMs + TICK_MS, nextMs));
  }
  await Promise.all(followUps);
}
