import { startRabbit } from '../../scripts/servers';
import { scheduleAll, withContender } from '../contenders/closer';
import { orderTimeout } from '../contenders/order-timeout';
import { loadOrders } from '../stage/orders';
import { onStage, settle, type Stage } from '../stage/stage';
import { measureBusy } from './steady';
import { interleave, type Bench } from './workload';

const TIMEOUT_MS = 2 * 3600 * 1000;

/** The busy workload while other orders wait. Each size is filled once, and has a broker to itself. */
export async function waiting(bench: Bench): Promise<void> {
  const { servers, sizes } = bench;
  const rabbit = await startRabbit();
  try {
    await onStage(servers, (few) =>
      onStage({ ...servers, rabbit }, async (many) => {
        await fillWithWaiting(few, sizes.fewWaiting);
        await fillWithWaiting(many, sizes.manyWaiting);
        const entry = (label: string, stage: Stage, orders: number) => ({
          label,
          measure: async () => ({ orders, ...(await measureBusy(stage, orderTimeout, sizes)) }),
        });
        await interleave(bench, [
          entry('few', few, sizes.fewWaiting),
          entry('many', many, sizes.manyWaiting),
        ]);
      }),
    );
  } finally {
    await rabbit.kill();
  }
}

/** Each order has its row, and its wake-up in the broker. */
export async function fillWithWaiting(stage: Stage, count: number): Promise<void> {
  console.error(`Placing ${count.toLocaleString('en')} orders that wait`);
  const timing = { dueAtMs: Date.now() + TIMEOUT_MS, timeoutMs: TIMEOUT_MS };
  const ids = await loadOrders(stage.pool, 'waiting', count, timing.dueAtMs);
  const orders = ids.map((id) => ({ id, ...timing }));
  await withContender(stage, orderTimeout, (scheduler) => scheduleAll(scheduler, orders));
  await settle(stage);
}
