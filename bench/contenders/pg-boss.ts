import { setTimeout as sleep } from 'node:timers/promises';
import { PgBoss } from 'pg-boss';
import { fail, QUEUE, type Contender, type Job } from './contender';

/** The shortest that pg-boss allows. */
const POLL_MS = 500;
/** No worker waits for a connection. */
const POOL_SIZE = 25;
/** Its docs advise 30 to 60 for quick tasks, and no less than the monitor's interval, which is 60. */
const HEARTBEAT_SECONDS = 60;

export const pgBoss: Contender<'batchSize' | 'workers'> = {
  name: 'pg-boss',
  kind: 'peer',
  file: __filename,
  tuning: { batchSize: 5000, workers: 3 },
  steadyTuning: { workers: 25 },

  async work({ databaseUrl }, transaction, { batchSize, workers }) {
    const boss = await new PgBoss({ connectionString: databaseUrl, max: POOL_SIZE })
      .on('error', fail)
      .start();
    await boss.createQueue(QUEUE, { partition: true, heartbeatSeconds: HEARTBEAT_SECONDS });
    const options = { batchSize, pollingIntervalSeconds: POLL_MS / 1000, burstWhenBatchFull: true };
    for (let started = 0; started < workers; started++) {
      await boss.work<Job>(QUEUE, options, (jobs) =>
        transaction.close(jobs.map(({ data }) => data.orderId)).then(() => undefined),
      );
      // Staggered, so that together they poll more often than one may.
      await sleep(POLL_MS / workers);
    }
  },

  async connect({ databaseUrl }) {
    const boss = new PgBoss({
      connectionString: databaseUrl,
      max: POOL_SIZE,
      supervise: false,
      schedule: false,
    });
    await boss.on('error', fail).start();
    return {
      schedule: ({ id, dueAtMs }) => boss.send(QUEUE, { orderId: id }, { startAfter: new Date(dueAtMs) }),
      scheduleMany: (orders) =>
        boss.insert(
          QUEUE,
          orders.map(({ id, dueAtMs }) => ({ data: { orderId: id }, startAfter: new Date(dueAtMs) })),
        ),
      close: () => boss.stop(),
    };
  },
};
