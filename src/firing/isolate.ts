import { BUSY_STOCK_MS, HALVINGS, LOCK_BUDGET_MS, RETRY_BATCH, TURN_MS } from '../config/tuning';
import type { Sql } from '../database/database';
import { classify, describeError, isTimeout, serverError, type ErrorKind } from '../database/errors';
import {
  NEEDS_LOCKED_ROW,
  StockError,
  type BadRow,
  type Lines,
  type StockRow,
} from '../database/firing-values';
import type { Rule } from '../database/rule/rule';
import { inRuleTransaction } from '../database/rule/rule-transaction';
import { RowsError } from './change-rows';
import type { Engine } from './engine';
import { setAside } from './set-aside';
import type { Source } from '../database/rule/source';

export interface Batch {
  ids: string[];
  /** The transaction locks its stock first, and begins by queueing for one of these rows, which stayed busy. */
  queueFor?: StockRow[];
}

/** When a rule's batch was last rolled back for busy stock, by `performance.now()`. */
const rolledBackAt = new WeakMap<Rule, number>();

/** Finds the rows that made a batch fail, and sets them aside. One serves all the batches of one call to `fire`. */
export class Isolation {
  private halvingsLeft = HALVINGS;
  private queuedInVain = false;

  constructor(
    private readonly engine: Engine,
    private readonly rule: Rule,
    private readonly source: Source,
    private readonly mayQueue: boolean,
  ) {}

  /** A large batch keeps its locks for all the time that its rollback takes, so that is not risked again soon. */
  firstBatches(ids: string[]): Batch[] {
    const lately = performance.now() - (rolledBackAt.get(this.rule) ?? -Infinity) < BUSY_STOCK_MS;
    return lately && ids.length > RETRY_BATCH ? stockFirst(ids, []) : [{ ids }];
  }

  /** Resolves to the batches that are left to try. */
  async isolate({ ids, queueFor }: Batch, error: unknown): Promise<Batch[]> {
    const { db } = this.engine;
    const steps = db.backend.firing;
    if (error instanceof StockError) {
      const { rows, state, message } = error;
      const needs = await inRuleTransaction(db, this.rule, (tx) => steps.ordersNeeding(tx, rows, ids));
      const rest = { ids: ids.filter((id) => !needs.has(id)) };
      // Each busy row would cost another rollback, so from here on the stock is locked before anything is written.
      if (state === 'locked' && !queueFor && !steps.canLetGo) {
        rolledBackAt.set(this.rule, performance.now());
        return [...stockFirst(rest.ids, []), ...stockFirst([...needs.keys()], rows)];
      }
      if (rest.ids.length < ids.length) {
        if (state === 'locked' && this.mayQueue && !queueFor)
          return [rest, { ids: [...needs.keys()], queueFor: rows }];
        await this.blameStock(needs, state, message);
        return [rest];
      }
    }
    const startMs = performance.now();
    const bad = await this.findBadRows(ids, error);
    const ranOut = performance.now() - startMs >= TURN_MS;
    if (bad.length > 0) {
      await this.blame(bad);
      const blamed = new Set(bad.map(({ id }) => id));
      // The rows that the search has cleared fire by themselves. Otherwise each search would begin with them again.
      const cleared = ranOut ? ids.findLastIndex((id) => blamed.has(id)) : ids.length;
      return [ids.slice(0, cleared), ids.slice(cleared)].map((some) => ({
        ids: some.filter((id) => !blamed.has(id)),
      }));
    }
    // No row fails alone: together they exceed a time limit, say, or a CHECK on the stock.
    this.halvingsLeft--;
    const half = Math.ceil(ids.length / 2);
    return [{ ids: ids.slice(0, half) }, { ids: ids.slice(half) }];
  }

  /** Queues for stock, and resolves to the rows that stayed busy. A stuck row is waited for once, not for each batch. */
  async queueForStock(tx: Sql, wanted: Lines[], busy: StockRow[], limitMs?: number): Promise<StockRow[]> {
    const budget = tx.backend.firing.lockBudget(tx, limitMs ?? (this.queuedInVain ? 0 : LOCK_BUDGET_MS));
    const startMs = performance.now();
    const stillBusy = await budget.queueForStock(wanted, busy);
    this.queuedInVain ||= stillBusy.length > 0 && performance.now() - startMs >= LOCK_BUDGET_MS;
    return stillBusy;
  }

  /** `needs` gives the stock row of each order. */
  async blameStock(needs: Map<string, string>, state: StockError['state'], cause: string): Promise<void> {
    const reasons = new Map([...needs].map(([id, stockRow]) => [id, `${cause} (${stockRow})`]));
    await setAside(this.engine, this.rule, { state, reasons, source: this.source });
  }

  private async findBadRows(ids: string[], error: unknown): Promise<BadRow[]> {
    const all = (blamed: string[], kind: ErrorKind): BadRow[] =>
      blamed.map((id) => ({ id, kind, message: describeError(error) }));
    if (error instanceof RowsError) return all(error.ids, 'row');
    if (ids.length === 1 || this.halvingsLeft === 0 || !serverError(error)) return all(ids, classify(error));
    return isTimeout(error)
      ? []
      : this.engine.db.backend.firing.findBadRows(this.engine.db, this.rule, ids, 'fire');
  }

  private async blame(rows: BadRow[]): Promise<void> {
    const reasons = { locked: new Map<string, string>(), failed: new Map<string, string>() };
    for (const { id, kind, message } of rows) {
      if (kind === 'lock') reasons.locked.set(id, `${NEEDS_LOCKED_ROW} (${message})`);
      else reasons.failed.set(id, message);
    }
    for (const state of ['locked', 'failed'] as const)
      await setAside(this.engine, this.rule, { state, reasons: reasons[state], source: this.source });
  }
}

/** In small batches, because each holds its stock rows from start to end. */
function stockFirst(ids: string[], queueFor: StockRow[]): Batch[] {
  return Array.from({ length: Math.ceil(ids.length / RETRY_BATCH) }, (_, index) => ({
    ids: ids.slice(index * RETRY_BATCH, (index + 1) * RETRY_BATCH),
    queueFor,
  }));
}
