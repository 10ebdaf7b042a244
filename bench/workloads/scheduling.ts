import { scheduleAll, scheduleEach, withContender } from '../contenders/closer';
import type { Scheduler } from '../contenders/contender';
import type { Figures } from '../report/results';
import { orderId } from '../stage/orders';
import { onStage } from '../stage/stage';
import { interleave, ofKind, type Bench, type Sizes } from './workload';

const TIMEOUT_MS = 30 * 60_000;

export function scheduling(bench: Bench): Promise<void> {
  return interleave(
    bench,
    ofKind(bench, 'product in bulk', 'peer').map((contender) => ({
      label: contender.name,
      measure: () =>
        onStage(bench.servers, (stage) =>
          withContender(stage, contender, async (scheduler, closer) => {
            // It has made the queue. From here on, a worker that hears of each new job would only slow the client.
            await closer.kill();
            return measure(scheduler, bench.sizes);
          }),
        ),
    })),
  );
}

async function measure(scheduler: Scheduler, { scheduled, schedulingMs }: Sizes): Promise<Figures> {
  let placed = 0;
  /** Rounds of orders, until they have taken this long. */
  async function rate(schedule: typeof scheduleEach, forMs: number): Promise<number> {
    let [count, tookMs] = [0, 0];
    for (; tookMs < forMs; count += scheduled) {
      const timing = { dueAtMs: Date.now() + TIMEOUT_MS, timeoutMs: TIMEOUT_MS };
      const orders = Array.from({ length: scheduled }, () => ({ id: orderId('new', placed++), ...timing }));
      const startMs = performance.now();
      await schedule(scheduler, orders);
      tookMs += performance.now() - startMs;
    }
    return (count / tookMs) * 1000;
  }
  await rate(scheduleEach, schedulingMs / 4);
  return {
    perSecond: await rate(scheduleEach, schedulingMs),
    bulkPerSecond: await rate(scheduleAll, schedulingMs),
  };
}
