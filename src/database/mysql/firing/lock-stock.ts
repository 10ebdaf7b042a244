import { LOCK_BUDGET_MS } from '../../../config/tuning';
import type { Sql } from '../../database';
import type { LockBudget } from '../../firing-steps';
import { NEEDS_LOCKED_ROW, rowsOf, StockError, type Lines, type StockRow } from '../../firing-values';
import { takeTurn } from '../gate';
import { startOver, waitForRow } from '../lock-rows';
import { lockIfFree, stockIdOf } from './stock';
import { stockTable } from './tables';

/** For a transaction that holds nothing. Just under the second after which InnoDB ends any wait. */
const TURN_WAIT_MS = 900;

/**
 * InnoDB frees no lock before the transaction ends, and ends a deadlock at the cost of whoever has locked less. So a
 * firing that holds orders never waits for a row of the shop's: it gets one try, and gives way by rolling back.
 */
export function lockBudget(tx: Sql, ms: number): LockBudget {
  return {
    run: (statement) => statement(),

    async lockStock(wanted) {
      if (ms > 0) await takeTurn(tx, ms);
      const busy = await lockFreeStock(tx, wanted);
      if (busy.length > 0) throw new StockError(busy, 'locked', NEEDS_LOCKED_ROW);
    },

    // Any statement may wait for a second.
    allowBriefWait: () => Promise.resolve(),

    async queueForStock(wanted, known) {
      // Behind our own batches first, which would otherwise pass for checkouts and have all these orders set aside.
      if (ms > 0) await takeTurn(tx, TURN_WAIT_MS);
      let busy = known.length > 0 && ms > 0 ? known : await lockFreeStock(tx, wanted);
      // Chosen by chance, so that a stuck one hides no other.
      const row = busy[Math.floor(Math.random() * busy.length)];
      if (row && ms > 0) {
        // Nothing is written yet, so this only frees the turn and the rows just locked.
        await startOver(tx);
        await queueFor(tx, row, ms);
        busy = await lockFreeStock(tx, wanted);
      }
      await takeTurn(tx, 0);
      return busy;
    },
  };
}

async function queueFor(tx: Sql, { release, total }: StockRow, ms: number): Promise<void> {
  const limitWaits = (limitMs: number) =>
    tx.run(`SET innodb_lock_wait_timeout = ${Math.ceil(limitMs / 1000)}`);
  if (ms > 1000) await limitWaits(ms);
  await waitForRow(tx, stockTable(release), stockIdOf(total), ms);
  if (ms > 1000) await limitWaits(LOCK_BUDGET_MS);
}

export async function lockFreeStock(tx: Sql, wanted: Lines[]): Promise<StockRow[]> {
  let busy: StockRow[] = [];
  for (const { release, totals } of wanted) {
    const locked = new Set(await lockIfFree(tx, { release, totals }));
    busy = busy.concat(rowsOf({ release, totals: totals.filter((total) => !locked.has(total)) }));
  }
  return busy;
}
