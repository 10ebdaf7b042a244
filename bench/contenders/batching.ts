import { setImmediate as nextTurn } from 'node:timers/promises';
import type { Transaction } from './by-hand';
import type { Tuning } from './contender';

interface Waiting {
  id: string;
  resolve: (closed: Promise<unknown>) => void;
}

/**
 * For a library that hands over one job at a time: the jobs that have arrived share a transaction, with at
 * most `lanes` under way, and each job ends after its commit.
 */
export function batching(
  transaction: Transaction,
  { batchSize, lanes }: Tuning<'batchSize' | 'lanes'>,
): (id: string) => Promise<unknown> {
  const waiting: Waiting[] = [];
  let busyLanes = 0;

  async function runLane(): Promise<void> {
    busyLanes++;
    await nextTurn();
    while (waiting.length > 0) {
      const batch = waiting.splice(0, batchSize);
      const closed = transaction.close(batch.map(({ id }) => id));
      for (const { resolve } of batch) resolve(closed);
      await closed;
      await nextTurn();
    }
    busyLanes--;
  }

  return (id) =>
    new Promise((resolve) => {
      waiting.push({ id, resolve });
      if (busyLanes < lanes) void runLane();
    });
}
