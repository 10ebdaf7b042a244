import { scheduleAll, startCloser, withContender } from '../contenders/closer';
import type { Contender } from '../contenders/contender';
import type { Figures } from '../report/results';
import { becomesTrue, sleepUntil } from '../stage/observe';
import { orderId, placeOrders } from '../stage/orders';
import { onStage, type Stage } from '../stage/stage';
import { interleave, ofKind, type Bench, type Sizes } from './workload';

const FIRST_DUE_MS = 1000;
const SPREAD_MS = 3000;
const DOWN_MS = 1000;

/** Orders fall due for three seconds. After one the closing process gets SIGKILL, and a second later it is started. */
export function crash(bench: Bench): Promise<void> {
  return interleave(
    bench,
    'crash',
    ofKind(bench, 'product', 'peer', 'recipe').map((contender) => ({
      label: contender.name,
      measure: () => onStage(bench.servers, (stage) => measure(stage, contender, bench.sizes)),
    })),
  );
}

function measure(
  stage: Stage,
  contender: Contender,
  { crashOrders, crashPatienceMs }: Sizes,
): Promise<Figures> {
  async function openIds(): Promise<string[]> {
    const { rows } = await stage.pool.query<{ id: string }>(`SELECT id FROM orders WHERE status = 'pending'`);
    return rows.map(({ id }) => id);
  }

  return withContender(stage, contender, async (scheduler, closer) => {
    const firstDueMs = Date.now() + FIRST_DUE_MS;
    const orders = Array.from({ length: crashOrders }, (_, number) => ({
      id: orderId('crash', number),
      dueAtMs: firstDueMs + Math.floor((number * SPREAD_MS) / crashOrders),
    }));
    await placeOrders(stage.pool, orders);
    await scheduleAll(scheduler, orders);
    await sleepUntil(firstDueMs + SPREAD_MS / 3);
    await closer.kill();
    await sleepUntil(Date.now() + DOWN_MS);

    const restarted = await startCloser(stage, contender);
    try {
      await untilNoneCloses(async () => (await openIds()).length, crashPatienceMs);
    } finally {
      await restarted.kill();
    }
    const [open, stored] = [await openIds(), new Set(await scheduler.storedIds?.())];
    return { orders: crashOrders, open: open.length, notStored: open.filter((id) => !stored.has(id)).length };
  });
}

async function untilNoneCloses(countOpen: () => Promise<number>, patienceMs: number): Promise<void> {
  const open = await countOpen();
  if (open > 0 && (await becomesTrue(async () => (await countOpen()) < open, patienceMs))) {
    await untilNoneCloses(countOpen, patienceMs);
  }
}
