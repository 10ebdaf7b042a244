import { Queue, Worker } from 'bullmq';
import type { Order } from '../stage/orders';
import { batching } from './batching';
import { fail, QUEUE, type Contender, type Job } from './contender';

export const bullmq: Contender<'batchSize' | 'lanes' | 'workers' | 'concurrency'> = {
  name: 'BullMQ',
  kind: 'peer',
  broker: 'redis',
  file: __filename,
  tuning: { batchSize: 2000, lanes: 1, workers: 16, concurrency: 250 },
  steadyTuning: { lanes: 2, workers: 1 },

  async work({ redisPort }, transaction, tuning) {
    const close = batching(transaction, tuning);
    const options = { connection: { host: '127.0.0.1', port: redisPort }, concurrency: tuning.concurrency };
    // Each worker fetches its first jobs one at a time, so several fill a batch sooner.
    for (let started = 0; started < tuning.workers; started++) {
      const worker = new Worker<Job>(QUEUE, ({ data }) => close(data.orderId).then(() => undefined), options);
      await worker.on('error', fail).waitUntilReady();
    }
  },

  async connect({ redisPort }) {
    const queue = new Queue<Job>(QUEUE, {
      connection: { host: '127.0.0.1', port: redisPort },
      defaultJobOptions: { removeOnComplete: true },
    });
    await queue.waitUntilReady();
    const timing = ({ dueAtMs }: Order, timestamp = Date.now()) => ({
      timestamp,
      delay: Math.max(0, dueAtMs - timestamp),
    });
    return {
      schedule: (order) => queue.add(QUEUE, { orderId: order.id }, timing(order)),
      scheduleMany: (orders) =>
        queue.addBulk(
          orders.map((order) => ({ name: QUEUE, data: { orderId: order.id }, opts: timing(order) })),
        ),
      close: () => queue.close(),
    };
  },
};
