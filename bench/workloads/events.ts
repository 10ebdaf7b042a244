import { connect, type Channel } from 'amqplib';
import { brokerNames } from '../../dist/broker/names';
import { productMemory } from '../contenders/closer';
import type { Figures } from '../report/results';
import { selectNumber, waitUntil } from '../stage/observe';
import type { Stage } from '../stage/stage';
import { stageBurst, type Burst } from './stage-burst';
import { interleave, ofKind, type Bench } from './workload';

const QUEUE = 'events';

/** The burst, with a quorum queue bound to the events exchange. */
export function events(bench: Bench): Promise<void> {
  return interleave(
    bench,
    ofKind(bench, 'product', 'product in bulk', 'other build').map((contender) => ({
      label: contender.name,
      measure: () => stageBurst(bench.servers, contender, { count: bench.sizes.burst, prepare, watch }),
    })),
  );
}

function prepare(stage: Stage): Promise<void> {
  return withChannel(stage, async (channel) => {
    // The warm-up's events must not count.
    const unsent = 'SELECT count(*) FROM outbox WHERE relay_at IS NOT NULL';
    await waitUntil('the outbox was idle', async () => (await selectNumber(stage.pool, unsent)) === 0);
    await channel.assertQueue(QUEUE, { arguments: { 'x-queue-type': 'quorum' } });
    await channel.bindQueue(QUEUE, brokerNames(undefined).eventsExchange, '#');
  });
}

/** CPU time counts until the last event. */
function watch({ stage, closer, count, dueAtMs, cpu, finish }: Burst): Promise<Figures> {
  return withChannel(stage, async (channel) => {
    const { elapsedMs } = await finish();
    await waitUntil(
      'the events arrived',
      async () => (await channel.checkQueue(QUEUE)).messageCount >= count,
    );
    return { elapsedMs, lastEventMs: Date.now() - dueAtMs, ...cpu(), ...productMemory(closer) };
  });
}

async function withChannel<T>({ amqpUrl }: Stage, work: (channel: Channel) => Promise<T>): Promise<T> {
  const connection = await connect(amqpUrl);
  return work(await connection.createChannel()).finally(() => connection.close());
}
