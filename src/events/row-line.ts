import type { RequestedRow, Room } from '../database/store';

/** A row that does not fit comes back with its wake-up, the sweep or the retrier. */
const MAX_WAITING = 20_000;

interface End {
  open: number;
  setBackAtMs: number;
}

/**
 * The rows that wait for a slot. First attempts are taken from whichever end of the line has fewer under way, so a
 * crowd of slow rows at one end holds up neither the oldest nor the newest.
 */
export class RowLine {
  private readonly firsts: RequestedRow[] = [];
  private readonly retries: RequestedRow[] = [];
  private readonly waiting = new Map<string, RequestedRow>();
  private readonly oldest: End = { open: 0, setBackAtMs: 0 };
  private readonly newest: End = { open: 0, setBackAtMs: 0 };
  private readonly takenFrom = new WeakMap<RequestedRow, End>();

  add(rows: RequestedRow[]): void {
    for (const row of rows) {
      const known = this.waiting.get(row.id);
      if (known) known.claim = row.claim ?? known.claim;
      else this.lineOf(row).push(row);
      this.waiting.set(row.id, known ?? row);
    }
    for (const line of [this.firsts, this.retries]) {
      for (const { id } of line.splice(MAX_WAITING / 2, line.length - MAX_WAITING)) this.waiting.delete(id);
    }
  }

  /** Each must be handed to `finish` or `putBack`. */
  take({ total, retries, retriesFirst }: Room): RequestedRow[] {
    // A probe takes the latest, since the rows at the front may be the very ones that always fail.
    const rows = retriesFirst && retries > 0 ? this.retries.splice(-1) : [];
    while (rows.length < total && this.firsts.length > 0) rows.push(this.takeFirst());
    rows.push(...this.retries.splice(0, Math.min(retries, total - rows.length)));
    for (const { id } of rows) this.waiting.delete(id);
    return rows;
  }

  finish(row: RequestedRow, ok: boolean): void {
    const end = this.takenFrom.get(row);
    this.takenFrom.delete(row);
    if (!end) return;
    end.open--;
    if (!ok) end.setBackAtMs = performance.now();
  }

  putBack(row: RequestedRow): void {
    const wasNewest = this.takenFrom.get(row) === this.newest;
    this.finish(row, true);
    if (this.waiting.has(row.id)) return;
    this.waiting.set(row.id, row);
    if (wasNewest) this.firsts.push(row);
    else this.lineOf(row).unshift(row);
  }

  private lineOf({ claim }: RequestedRow): RequestedRow[] {
    return claim ? this.retries : this.firsts;
  }

  private takeFirst(): RequestedRow {
    const { oldest, newest } = this;
    const end = (oldest.open - newest.open || oldest.setBackAtMs - newest.setBackAtMs) > 0 ? newest : oldest;
    const row = (end === newest ? this.firsts.pop() : this.firsts.shift()) as RequestedRow;
    end.open++;
    this.takenFrom.set(row, end);
    return row;
  }
}
