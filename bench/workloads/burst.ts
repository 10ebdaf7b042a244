import { connect } from 'amqplib';
import { brokerNames } from '../../dist/broker/names';
import { ORDERS_PER_BULK_CALL, productMemory } from '../contenders/closer';
import type { Contender } from '../contenders/contender';
import type { Figures } from '../report/results';
import { memoryMb, waitUntil, writtenMb } from '../stage/observe';
import { withWideShop } from '../stage/wide-shop';
import { brokerPid, stageBurst, WARM_UP_ORDERS, type Burst } from './stage-burst';
import { fastestPeer, interleave, ofKind, type Bench } from './workload';

export function burst(bench: Bench): Promise<void> {
  return interleave(
    bench,
    bench.contenders.map((contender) => ({
      label: contender.name,
      measure: () => measure(bench, contender),
    })),
  );
}

/** The burst in a wide table of old orders, with a coupon step. */
export function wideBurst(bench: Bench): Promise<void> {
  const { servers, sizes } = bench;
  const contenders = [
    ...ofKind(bench, 'product', 'other build'),
    ...fastestPeer(bench),
    ...ofKind(bench, 'limit'),
  ];
  return withWideShop(servers, sizes.oldOrders, (shop) =>
    interleave(
      bench,
      contenders.map((contender) => ({
        label: contender.name,
        measure: () => stageBurst(servers, contender, { count: sizes.burst, shop }),
      })),
    ),
  );
}

/** The broker's disk writes count from before the first order is scheduled. */
function measure({ servers, sizes }: Bench, contender: Contender): Promise<Figures> {
  let writtenBeforeMb = 0;
  return stageBurst(servers, contender, {
    count: sizes.burst,
    prepare(stage) {
      const pid = brokerPid(stage, contender);
      if (pid) writtenBeforeMb = writtenMb(pid);
      return Promise.resolve();
    },
    async watch(burst) {
      const pid = brokerPid(burst.stage, contender);
      if (!pid) return burst.finish();
      const waitingMb = memoryMb(pid, 'now');
      const figures = await burst.finish();
      const closedMb = memoryMb(pid, 'now');
      if (contender.broker === 'rabbit') {
        figures.brokerEmptyAfterMs = (await untilRabbitIsEmpty(burst)) - burst.dueAtMs - figures.elapsedMs;
      }
      return {
        ...figures,
        ...productMemory(burst.closer),
        brokerMemoryMb: Math.max(waitingMb, closedMb, memoryMb(pid, 'now')),
        brokerWrittenMb: writtenMb(pid) - writtenBeforeMb,
      };
    },
  });
}

/**
 * Resolves to the instant. A queue's current count leaves out messages on their way, and the management API lags by
 * seconds, so the service is also asked how many messages it is done with.
 */
async function untilRabbitIsEmpty({ stage, contender, closer, count, timeoutMs }: Burst): Promise<number> {
  const perMessage = contender.kind === 'product in bulk' ? ORDERS_PER_BULK_CALL : 1;
  const messages = Math.ceil(WARM_UP_ORDERS / perMessage) + Math.ceil(count / perMessage);
  const names = brokerNames(undefined);
  const connection = await connect(stage.amqpUrl);
  try {
    const channel = await connection.createChannel();
    await waitUntil('the broker was empty', async () => {
      for (const queue of [names.waitQueue(timeoutMs), names.closeQueue])
        if ((await channel.checkQueue(queue)).messageCount > 0) return false;
      const metrics = await (await fetch(`${String(closer.url)}/metrics`)).text();
      const counts = [...metrics.matchAll(/^order_timeout_wake_ups_total\{.*outcome="done".* (\d+)$/gm)];
      return counts.reduce((sum, [, done]) => sum + Number(done), 0) >= messages;
    });
    return Date.now();
  } finally {
    await connection.close();
  }
}
