import { sleepUntil } from '../stage/observe';
import type { Order } from '../stage/orders';
import { fail, type Contender, type Tuning } from './contender';
import { onOrders, sendOrders } from './in-process';
import type { Transaction } from './transaction';

type CloseAll = (
  transaction: Transaction,
  ids: string[],
  tuning: Tuning<'batchSize' | 'lanes'>,
) => Promise<unknown>;

/** No scheduler: it is told of one burst beforehand, and starts its lanes at the deadline. */
function sqlAlone(
  name: string,
  tuning: Tuning<'batchSize' | 'lanes'>,
  close: CloseAll,
): Contender<'batchSize' | 'lanes'> {
  return {
    name,
    kind: 'limit',
    file: __filename,
    tuning,
    work(_addresses, transaction, tuned) {
      const ids: string[] = [];
      async function closeAll({ dueAtMs }: Order): Promise<void> {
        await sleepUntil(dueAtMs);
        await close(transaction, ids, tuned);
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
  (transaction, ids, { batchSize, lanes }) => {
    const lane = async (): Promise<void> => {
      while (ids.length > 0) await transaction.close(ids.splice(0, batchSize));
    };
    return Promise.all(Array.from({ length: lanes }, lane));
  },
);

export const sqlByIndex = sqlAlone(
  'SQL alone, by index',
  { batchSize: 5000, lanes: 2 },
  (transaction, _ids, tuning) => transaction.closeOverdue(tuning),
);
