import { connect } from 'amqplib';
import { brokerNames } from '../../dist/broker/names';
import { productMemory, startCloser } from '../contenders/closer';
import { orderTimeout } from '../contenders/order-timeout';
import { waitUntil } from '../stage/observe';
import { stageBurst, type Burst, type BurstOptions } from './stage-burst';
import { interleave, ofKind, type Bench } from './workload';

const EVENTS_QUEUE = 'events';

export const IDLE_BROKER = 'order-timeout, one wake-up';

export function burst(bench: Bench): Promise<void> {
  const { servers, sizes, contenders } = bench;
  return interleave(bench, 'burst', [
    ...contenders.map((contender) => ({
      label: contender.name,
      measure: () =>
        stageBurst(servers, contender, {
          count: contender.unbatched ? sizes.unbatchedBurst : sizes.burst,
          watch: contender.kind === 'product' ? untilBrokerIsEmpty : undefined,
        }),
    })),
    ...ofKind(bench, 'product').map((product) => ({
      label: IDLE_BROKER,
      measure: () => stageBurst(servers, product, { count: sizes.burst, oneWakeUp: true }),
    })),
  ]);
}

export function largeBurst(bench: Bench): Promise<void> {
  const counts = { usual: bench.sizes.burst, large: bench.sizes.largeBurst };
  return interleave(
    bench,
    'large',
    Object.entries(counts).map(([label, count]) => ({
      label,
      measure: () => stageBurst(bench.servers, orderTimeout, { count }),
    })),
  );
}

export function burstVariants(bench: Bench): Promise<void> {
  const variants: Record<string, Omit<BurstOptions, 'count'>> = {
    plain: {},
    'events on': { prepare: bindEventsQueue, watch: untilEventsArrive },
    'a fixed deadline': { hops: true },
    'two replicas': {
      async prepare(stage, timeoutMs) {
        const replica = await startCloser(stage, orderTimeout, timeoutMs);
        return () => replica.kill();
      },
    },
  };
  return interleave(
    bench,
    'variants',
    Object.entries(variants).map(([label, variant]) => ({
      label,
      measure: () => stageBurst(bench.servers, orderTimeout, { count: bench.sizes.burst, ...variant }),
    })),
  );
}

/** The broker's own counts lag by seconds, so it is the service that is asked how many wake-ups it is done with. */
async function untilBrokerIsEmpty({ closer, count, dueAtMs, finish }: Burst) {
  const figures = await finish();
  await waitUntil('the broker was empty', async () => {
    const metrics = await (await fetch(`${String(closer.url)}/metrics`)).text();
    const counts = [...metrics.matchAll(/^order_timeout_wake_ups_total\{.*outcome="done".* (\d+)$/gm)];
    return counts.reduce((sum, [, done]) => sum + Number(done), 0) >= count;
  });
  return { ...figures, brokerEmptyMs: Date.now() - dueAtMs, ...productMemory(closer) };
}

const bindEventsQueue: BurstOptions['prepare'] = async ({ amqpUrl }) => {
  const connection = await connect(amqpUrl);
  const channel = await connection.createChannel();
  await channel.assertQueue(EVENTS_QUEUE, { arguments: { 'x-queue-type': 'quorum' } });
  await channel.bindQueue(EVENTS_QUEUE, brokerNames(undefined).eventsExchange, '#');
  return () => connection.close();
};

async function untilEventsArrive({ stage, closer, count, dueAtMs, finish }: Burst) {
  const figures = await finish();
  const connection = await connect(stage.amqpUrl);
  const channel = await connection.createChannel();
  await waitUntil(
    'the events arrived',
    async () => (await channel.checkQueue(EVENTS_QUEUE)).messageCount >= count,
  );
  const lastEventMs = Date.now() - dueAtMs;
  await connection.close();
  return { ...figures, lastEventMs, ...productMemory(closer) };
}
