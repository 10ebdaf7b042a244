import { LOCK_BUDGET_MS, STOCK_TRIES } from '../../../config/tuning';
import type { Sql } from '../../database';
import type { LockBudget } from '../../firing-steps';
import {
  NEEDS_LOCKED_ROW,
  rowsOf,
  StockError,
  type Lines,
  type StockRow,
  type Totals,
} from '../../firing-values';
import { Budget } from './lock-budget';
import { LOCK_STOCK, matchStock } from './stock-rows';

export function lockBudget(tx: Sql, ms: number): LockBudget {
  const budget = new Budget(tx, ms);
  return {
    run: (statement) => budget.run(statement),
    lockStock: (wanted) => lockStock(tx, wanted, budget),
    async allowBriefWait() {
      await tx.run(`SET LOCAL lock_timeout = ${LOCK_BUDGET_MS}`);
    },
    async queueForStock(wanted, busy) {
      await budget.stopWaiting();
      await queueForOne(tx, busy, budget);
      return lockFreeStock(tx, wanted);
    },
  };
}

/**
 * Locks all of these stock rows or none, and never waits while it holds one: so a checkout neither queues behind a
 * row that it does not want, nor deadlocks with us, in whatever order it locks. Afterwards no statement waits.
 */
async function lockStock(tx: Sql, wanted: Lines[], budget: Budget): Promise<void> {
  await budget.stopWaiting();
  const timesBusy = new Map<Totals[number], number>();
  for (let tries = 1; ; tries++) {
    const busy = await lockFreeStock(tx, wanted);
    if (busy.length === 0) return;
    // A row that was busy at every try is stuck, or is the one that all checkouts queue for.
    for (const { total } of busy) timesBusy.set(total, (timesBusy.get(total) ?? 0) + 1);
    const most = busy.reduce((times, { total }) => Math.max(times, timesBusy.get(total) ?? 0), 0);
    const busiest = busy.filter(({ total }) => timesBusy.get(total) === most);
    if (tries === STOCK_TRIES || budget.spent) throw new StockError(busiest, 'locked', NEEDS_LOCKED_ROW);
    const missed = await queueForOne(tx, busiest, budget);
    // The others may only have been busy for a moment. Many at once are a bulk update's, and are blamed together.
    if (missed && busiest.length <= STOCK_TRIES) timesBusy.set(missed.total, most + 1);
  }
}

/** Resolves to the rows that someone else has locked. */
export async function lockFreeStock(tx: Sql, wanted: Lines[]): Promise<StockRow[]> {
  let busy: StockRow[] = [];
  for (const { release, totals } of wanted) {
    const locked = new Set(await matchStock(tx, { release, totals }, `${LOCK_STOCK} SKIP LOCKED`));
    busy = busy.concat(rowsOf({ release, totals: totals.filter((total) => !locked.has(total)) }));
  }
  return busy;
}

/**
 * Lets go of every stock row, and waits for one of these, chosen by chance so that a stuck one hides no other.
 * Resolves to that row if the budget ran out first.
 */
async function queueForOne(tx: Sql, rows: StockRow[], budget: Budget): Promise<StockRow | undefined> {
  const row = rows[Math.floor(Math.random() * rows.length)];
  return row &&
    !(await budget.waitFor(() => matchStock(tx, { release: row.release, totals: [row.total] }, LOCK_STOCK)))
    ? row
    : undefined;
}
