import { Logger, makeWorkerUtils, run } from 'graphile-worker';
import { batching } from './batching';
import { fail, QUEUE, type Contender, type Job } from './contender';

/** Its default logger prints a line for each job. */
const logger = new Logger(() => (level: string, message) => {
  if (level === 'error') console.error(message);
});

/** As on its page about performance. */
const POOL_SIZE = 25;

export const graphileWorker: Contender<'batchSize' | 'lanes' | 'concurrentJobs' | 'localQueue' | 'pollMs'> = {
  name: 'graphile-worker',
  kind: 'peer',
  file: __filename,
  tuning: { batchSize: 5000, lanes: 2, concurrentJobs: 10_000, localQueue: 10_001, pollMs: 10 },
  steadyTuning: { concurrentJobs: 200, localQueue: 201 },

  async work({ databaseUrl }, transaction, tuning) {
    const close = batching(transaction, tuning);
    const runner = await run({
      logger,
      noHandleSignals: true,
      taskList: { [QUEUE]: (job) => close((job as Job).orderId).then(() => undefined) },
      preset: {
        worker: {
          connectionString: databaseUrl,
          maxPoolSize: POOL_SIZE,
          concurrentJobs: tuning.concurrentJobs,
          pollInterval: tuning.pollMs,
          localQueue: { size: tuning.localQueue },
          completeJobBatchDelay: 0,
          failJobBatchDelay: 0,
        },
      },
    });
    runner.promise.catch(fail);
  },

  async connect({ databaseUrl }) {
    const utils = await makeWorkerUtils({ connectionString: databaseUrl, maxPoolSize: POOL_SIZE, logger });
    return {
      schedule: ({ id, dueAtMs }) => utils.addJob(QUEUE, { orderId: id }, { runAt: new Date(dueAtMs) }),
      scheduleMany: (orders) =>
        utils.addJobs(
          orders.map(({ id, dueAtMs }) => ({
            identifier: QUEUE,
            payload: { orderId: id },
            runAt: new Date(dueAtMs),
          })),
        ),
      close: async () => utils.release(),
    };
  },
};
