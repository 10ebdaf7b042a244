import type { Pool } from 'pg';
import { scheduleAll, withContender } from '../contenders/closer';
import type { Contender, Scheduler } from '../contenders/contender';
import type { Figures } from '../report/results';
import { becomesTrue, LATENESS_MS, percentile, selectNumber, sleepUntil } from '../stage/observe';
import { loadOrders, moveDeadlines } from '../stage/orders';
import { onStage, settle, type Stage } from '../stage/stage';
import { interleave, ofKind, type Bench, type Sizes } from './workload';

const BUYERS = 8;
const SKUS = Array.from({ length: 40 }, (_, index) => `sku-${index}`).sort();
const ORDERS_PER_SECOND = 200;
const HEALTHY_ORDERS = 200;
const DAY_MS = 24 * 3600 * 1000;
/** Orders that are still open this long after the last deadline are counted, and not waited for. */
const GIVE_UP_MS = 15_000;
const DEADLOCK = '40P01';

export const BUYERS_DESCENDING = 'buyers lock 4 of 40, descending';
export const BUYERS_OF_ALL = 'buyers lock all 40, descending';
export const STUCK_STOCK = 'one stock row is locked';
export const BAD_ROWS = 'rows fail a CHECK';

type Measure = (stage: Stage, scheduler: Scheduler, sizes: Sizes) => Promise<Figures>;

/** What the service does to a shop's checkouts, and what locks and bad rows do to the service. */
export function contention(bench: Bench): Promise<void> {
  const fourOf = (skus: string[]) => () => skus.filter(() => Math.random() < 4 / skus.length);
  const measures: Record<string, Measure> = {
    [BUYERS_DESCENDING]: withBuyers(fourOf(SKUS.toReversed())),
    [BUYERS_OF_ALL]: withBuyers(() => SKUS.toReversed()),
    [STUCK_STOCK]: withStuckStock,
    [BAD_ROWS]: withBadRows,
  };
  const entries = (contender: Contender) =>
    Object.entries(measures).map(([label, measure]) => ({
      label: contender.kind === 'product' ? label : `${label}, ${contender.name}`,
      measure: () =>
        onStage(bench.servers, (stage) =>
          withContender(stage, contender, (scheduler) => measure(stage, scheduler, bench.sizes)),
        ),
    }));
  return interleave(bench, ofKind(bench, 'product', 'other build').flatMap(entries));
}

/** The buyers' rate with nothing to close, and then while orders on the same stock rows fall due. */
function withBuyers(skusOfNext: () => string[]): Measure {
  return async (stage, scheduler, { contentionMs }) => {
    const { pool } = stage;
    const ids = await loadOrders(pool, 'due', (ORDERS_PER_SECOND * contentionMs) / 1000, Date.now() + DAY_MS);
    await settle(stage);
    const alone = await buy(pool, BUYERS, skusOfNext, Date.now() + contentionMs);
    const untilMs = await fallDue(pool, scheduler, ids);
    const beside = await buy(pool, BUYERS, skusOfNext, untilMs);
    return {
      buyersPercent: (100 * beside.perSecond) / alone.perSecond,
      deadlocks: beside.deadlocks,
      worstWaitMs: beside.worstWaitMs,
      ...(await lateness(pool, 'true')),
    };
  };
}

/** One in a hundred orders needs the locked row. The buyer wants a row that every order needs. */
const withStuckStock: Measure = async ({ pool }, scheduler, { contentionMs }) => {
  const ids = await loadOrders(pool, 'due', (ORDERS_PER_SECOND * contentionMs) / 1000, Date.now() + DAY_MS);
  const holder = await pool.connect();
  try {
    await holder.query(`BEGIN; SELECT FROM stock WHERE sku = 'sku-99' FOR NO KEY UPDATE`);
    const { worstWaitMs, deadlocks } = await buy(
      pool,
      1,
      () => ['flash'],
      await fallDue(pool, scheduler, ids),
    );
    return { deadlocks, worstWaitMs, ...(await lateness(pool, `id NOT LIKE '%99'`)) };
  } finally {
    holder.release(true);
  }
};

/** The healthy orders fall due a second after the bad ones, and nothing is published: the sweep must find them. */
const withBadRows: Measure = async ({ pool }, _scheduler, { badRows }) => {
  await pool.query(`ALTER TABLE orders ADD CHECK (status = 'pending' OR id NOT LIKE 'bad-%')`);
  await loadOrders(pool, 'bad', badRows, Date.now());
  await loadOrders(pool, 'due', HEALTHY_ORDERS, Date.now() + 1000);
  return lateness(pool, `id LIKE 'due-%'`);
};

/** Spreads the deadlines evenly from a moment on, and resolves, at the first, to the last. */
async function fallDue(pool: Pool, scheduler: Scheduler, ids: string[]): Promise<number> {
  const startMs = Date.now() + 1500;
  const orders = ids.map((id, index) => ({ id, dueAtMs: startMs + (index * 1000) / ORDERS_PER_SECOND }));
  await moveDeadlines(pool, orders);
  await scheduleAll(scheduler, orders);
  await sleepUntil(startMs);
  return startMs + (ids.length * 1000) / ORDERS_PER_SECOND;
}

/** Each checkout locks its rows one by one, and keeps them for 5 ms. */
async function buy(pool: Pool, buyers: number, skusOfNext: () => string[], untilMs: number) {
  const [startMs, tookMs] = [Date.now(), [] as number[]];
  let deadlocks = 0;
  const buyer = async (): Promise<void> => {
    for (let atMs = Date.now(); atMs < untilMs; atMs = Date.now()) {
      const locks = skusOfNext().map((sku) => `UPDATE stock SET available = available WHERE sku = '${sku}';`);
      try {
        await pool.query(`${locks.join('')} SELECT pg_sleep(0.005)`);
        tookMs.push(Date.now() - atMs);
      } catch (error) {
        if ((error as { code?: string }).code !== DEADLOCK) throw error;
        deadlocks++;
      }
    }
  };
  await Promise.all(Array.from({ length: buyers }, buyer));
  return {
    perSecond: (tookMs.length * 1000) / (Date.now() - startMs),
    worstWaitMs: percentile(tookMs, 1),
    deadlocks,
  };
}

/** An order that is still open at the end counts with the time that it has waited so far. */
async function lateness(pool: Pool, among: string): Promise<Figures> {
  const countOpen = () =>
    selectNumber(pool, `SELECT count(*) FROM orders WHERE status = 'pending' AND ${among}`);
  await becomesTrue(async () => (await countOpen()) === 0, GIVE_UP_MS);
  const { rows } = await pool.query<{ ms: number }>(
    `SELECT coalesce((SELECT ${LATENESS_MS} FROM history WHERE row_id = orders.id),
                     (extract(epoch FROM now() - expires_at) * 1000)::float8) AS ms FROM orders WHERE ${among}`,
  );
  const lateMs = rows.map(({ ms }) => ms);
  return { open: await countOpen(), p50Ms: percentile(lateMs, 0.5), latestMs: percentile(lateMs, 1) };
}
