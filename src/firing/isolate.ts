import { HALVINGS } from '../config/tuning';
import { classify, describeError, isTimeout, serverError, type ErrorKind } from '../database/errors';
import type { Rule } from '../database/rule/rule';
import { inRuleTransaction } from '../database/rule/rule-transaction';
import { RowsError } from './change-rows';
import type { Engine } from './engine';
import { findBadRows, type BadRow } from './find-bad-rows';
import { NEEDS_LOCKED_ROW } from './lock-stock';
import { setAside } from './set-aside';
import type { Source } from './source';
import { ordersNeeding, StockError, type StockRow } from './stock-rows';

export interface Batch {
  ids: string[];
  /** Stock rows that stayed busy. The transaction begins by queueing for one of them. */
  queueFor?: StockRow[];
}

/** Finds the rows that made a batch fail, and sets them aside. One serves all the batches of one call to `fire`. */
export class Isolation {
  private halvingsLeft = HALVINGS;

  constructor(
    private readonly engine: Engine,
    private readonly rule: Rule,
    private readonly source: Source,
    private readonly mayQueue: boolean,
  ) {}

  /** Resolves to the batches that are left to try. */
  async isolate({ ids, queueFor }: Batch, error: unknown): Promise<Batch[]> {
    const others = (blamed: Iterable<string>): Batch => {
      const out = new Set(blamed);
      return { ids: ids.filter((id) => !out.has(id)) };
    };
    if (error instanceof StockError) {
      const { rows, state, message } = error;
      const needs = await inRuleTransaction(this.engine.db, this.rule, (tx) => ordersNeeding(tx, rows, ids));
      const rest = others(needs.keys());
      if (rest.ids.length < ids.length) {
        if (state === 'locked' && this.mayQueue && !queueFor)
          return [rest, { ids: [...needs.keys()], queueFor: rows }];
        await this.blameStock(needs, state, message);
        return [rest];
      }
    }
    const bad = await this.findBadRows(ids, error);
    if (bad.length > 0) {
      await this.blame(bad);
      return [others(bad.map(({ id }) => id))];
    }
    // No row fails alone: together they exceed a time limit, say, or a CHECK on the stock.
    this.halvingsLeft--;
    const half = Math.ceil(ids.length / 2);
    return [{ ids: ids.slice(0, half) }, { ids: ids.slice(half) }];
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
    return isTimeout(error) ? [] : findBadRows(this.engine.db, this.rule, ids, 'fire');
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
