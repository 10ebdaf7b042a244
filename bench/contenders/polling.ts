import { setTimeout as sleep } from 'node:timers/promises';
import { fail, type Contender } from './contender';

export const polling: Contender<'batchSize' | 'lanes' | 'pollMs'> = {
  name: 'Polling every 100 ms',
  kind: 'poller',
  file: __filename,
  tuning: { batchSize: 5000, lanes: 2, pollMs: 100 },

  work(_addresses, transaction, tuning) {
    async function poll(): Promise<never> {
      // Deadlines come at any moment of the interval.
      await sleep(Math.random() * tuning.pollMs);
      for (;;) {
        const closed = transaction.findOverdue().then((ids) => transaction.closeInBatches(ids, tuning));
        await Promise.all([closed, sleep(tuning.pollMs)]);
      }
    }
    poll().catch(fail);
    return Promise.resolve();
  },

  connect() {
    const nothing = () => Promise.resolve();
    return Promise.resolve({ schedule: nothing, scheduleMany: nothing, close: nothing });
  },
};
