import { sleepUntil } from '../stage/observe';
import type { Order } from '../stage/orders';
import { fail, type Contender, type Tuning } from './contender';
import { onOrders, sendOrders } from './in-process';
import type { Transaction } from './transaction';

type Lane = (transaction: Transaction, ids: string[], batchSize: number) => Promise<void>;

/** No scheduler: it is told of one burst beforehand, and starts its lanes at the deadline. */
function sqlAlone(
  name: string,
  tuning: Tuning<'batchSize' | 'lanes'>,
  runLane: Lane,
): Contender<'batchSize' | 'lanes'> {
  return {
    name,
    kind: 'limit',
    file: __filename,
    tuning,
    work(_addresses, transaction, { batchSize, lanes }) {
      const ids: string[] = [];
      async function closeAll({ dueAtMs }: Order): Promise<void> {
        await sleepUntil(dueAtMs);
        await Promise.all(Array.from({ length: lanes }, () => runLane(transaction, ids, batchSize)));
      }
      onOrders((order) => {
        if (ids.push(order.id) === 1) closeAll(order).catch(fail);
      });
      return Promise.resolve();
    },
    connect: sendOrders,
  };
}

export const sqlById = sqlAlone(
  'SQL alone, by id',
  { batchSize: 2500, lanes: 3 },
  async (transaction, ids, batchSize) => {
    while (ids.length > 0) await transaction.close(ids.splice(0, batchSize));
  },
);

export const sqlByIndex = sqlAlone(
  'SQL alone, by index',
  { batchSize: 5000, lanes: 2 },
  (transaction, _ids, batchSize) => transaction.closeOverdue(batchSize),
);
