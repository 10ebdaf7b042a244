import { randomUUID } from 'node:crypto';
import type { Pool } from 'pg';
import { setTimeout as sleep } from 'node:timers/promises';
import { productMemory, scheduleAll, withContender } from '../contenders/closer';
import type { Contender, Scheduler } from '../contenders/contender';
import { polling } from '../contenders/recipes';
import type { Figures } from '../report/results';
import { LATENESS_MS, percentile, selectNumber, sleepUntil, waitUntil } from '../stage/observe';
import { moveDeadlines, orderId, payOrders, placeOrders, type Order } from '../stage/orders';
import { onStage, type Stage } from '../stage/stage';
import { interleave, ofKind, type Bench, type Sizes } from './workload';

const TICK_MS = 10;
const PAYING_TAKES_MS = 200;
const PAID_IN_TEN = 7;
const FAR_TIMEOUT_MS = 60_000;

/** With the drain off, each order waits for its own wake-up, so these two show what the queues achieve. */
export const ONE_HOP = 'order-timeout, drain off';
export const ODD_DEADLINES = 'order-timeout, drain off, odd deadlines';

type Move = Order & { earlier: boolean };
type Timing = (
  number: number,
  timeoutsMs: number[],
) => { afterMs: number; timeoutMs?: number; movedToMs?: number };

const standardTimeouts: Timing = (number, timeoutsMs) => {
  const timeoutMs = Number(timeoutsMs[number % timeoutsMs.length]);
  return { afterMs: timeoutMs, timeoutMs };
};

/** Any millisecond in the same range: a third set from the start, a third moved later and a third earlier. */
const oddDeadlines: Timing = (number, timeoutsMs) => {
  const [shortestMs, longestMs] = [Math.min(...timeoutsMs), Math.max(...timeoutsMs)];
  const oddMs = shortestMs + ((number * 2477) % (longestMs - shortestMs + 1));
  const timeoutMs = [undefined, shortestMs, FAR_TIMEOUT_MS][number % 3];
  return timeoutMs ? { afterMs: timeoutMs, timeoutMs, movedToMs: oddMs } : { afterMs: oddMs };
};

export function steady(bench: Bench): Promise<void> {
  const entry = (contender: Contender, label: string, timing: Timing) => ({
    label,
    measure: () => onStage(bench.servers, (stage) => measureSteady(stage, contender, bench.sizes, timing)),
  });
  const contenders = [
    ...ofKind(bench, 'product', 'other build', 'peer'),
    ...bench.contenders.filter(({ name }) => name === polling.name),
  ];
  return interleave(bench, 'steady', [
    ...contenders.map((contender) => entry(contender, contender.name, standardTimeouts)),
    ...ofKind(bench, 'product')
      .map((product) => ({ ...product, settings: 'drain: off' }))
      .flatMap((product) => [
        entry(product, ONE_HOP, standardTimeouts),
        entry(product, ODD_DEADLINES, oddDeadlines),
      ]),
  ]);
}

/** Counts the orders that are due in a window that opens once the longest timeout has begun to expire. */
export function measureSteady(
  stage: Stage,
  contender: Contender,
  sizes: Sizes,
  timing = standardTimeouts,
): Promise<Figures> {
  const tuning = { ...contender.tuning, ...contender.steadyTuning } as Contender['tuning'];
  return withContender(stage, { ...contender, tuning }, async (scheduler, closer) => {
    const opensMs = Date.now() + Math.max(...sizes.steadyTimeoutsMs);
    const window = [new Date(opensMs), new Date(opensMs + sizes.steadyWindowMs)];
    await trade(stage, scheduler, sizes, timing, opensMs + sizes.steadyWindowMs);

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
      ...productMemory(closer),
    };
  });
}

/** Places, schedules and pays orders at a fixed rate. */
async function trade({ pool }: Stage, scheduler: Scheduler, sizes: Sizes, timing: Timing, untilMs: number) {
  const [series, startMs] = [randomUUID().slice(0, 8), Date.now()];
  const followUps: Promise<unknown>[] = [];
  for (let placed = 0; Date.now() < untilMs;) {
    const nowMs = Date.now();
    const wanted = Math.floor(((nowMs - startMs) * sizes.ordersPerSecond) / 1000);
    const orders: Order[] = [];
    const paid: string[] = [];
    const moves: Move[] = [];
    for (; placed < wanted; placed++) {
      const [id, { afterMs, timeoutMs, movedToMs }] = [
        orderId(series, placed),
        timing(placed, sizes.steadyTimeoutsMs),
      ];
      orders.push({ id, dueAtMs: nowMs + afterMs, timeoutMs });
      if (placed % 10 < PAID_IN_TEN) paid.push(id);
      if (movedToMs) moves.push({ id, dueAtMs: nowMs + movedToMs, earlier: movedToMs < afterMs });
    }
    await placeOrders(pool, orders);
    followUps.push(
      scheduleAll(scheduler, orders),
      sleep(PAYING_TAKES_MS)
        .then(() => move(pool, scheduler, moves))
        .then(() => payOrders(pool, paid)),
    );
    await sleepUntil(nowMs + TICK_MS);
  }
  await Promise.all(followUps);
}

/** Only a deadline that moved earlier needs another wake-up. */
async function move(pool: Pool, scheduler: Scheduler, moves: Move[]): Promise<void> {
  if (moves.length === 0) return;
  await moveDeadlines(pool, moves);
  await Promise.all(moves.filter(({ earlier }) => earlier).map((order) => scheduler.schedule(order)));
}
