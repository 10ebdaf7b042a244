import { sleepUntil } from '../stage/observe';
import type { Order } from '../stage/orders';
import { fail, type Contender } from './contender';

/** No scheduler and no search: it is told the burst's ids beforehand, and starts at the deadline. */
export const limit: Contender<'batchSize' | 'lanes'> = {
  name: 'Hand-written SQL',
  kind: 'limit',
  file: __filename,
  tuning: { batchSize: 5000, lanes: 2 },

  work(_addresses, transaction, tuning) {
    const ids: string[] = [];
    process.on('message', (orders: Order[]) => {
      if (ids.length === 0 && orders[0]) {
        sleepUntil(orders[0].dueAtMs)
          .then(() => transaction.closeInBatches(ids.splice(0), tuning))
          .catch(fail);
      }
      ids.push(...orders.map(({ id }) => id));
    });
    return Promise.resolve();
  },

  connect(_addresses, closer) {
    const scheduleMany = (orders: Order[]) => new Promise((resolve) => closer.send(orders, resolve));
    return Promise.resolve({
      scheduleMany,
      schedule: (order) => scheduleMany([order]),
      close: () => Promise.resolve(),
    });
  },
};
