import type { Sql } from '../database/database';
import type {
  Lines,
  OrderLine,
  ReleaseWarning,
  Shortage,
  Totals,
  WarningKind,
  Written,
} from '../database/firing-values';
import { tableLabel, type Release } from '../database/rule/rule';

export { WARNING_KINDS } from '../database/firing-values';

/** The warnings of one batch. Stock is released in totals, so it reads history to tell whose lines they were. */
export class ReleaseWarnings {
  readonly all: ReleaseWarning[] = [];
  private stored = 0;
  private linesByStockRow: Map<string, OrderLine[]> | undefined;

  constructor(
    private readonly tx: Sql,
    private readonly rule: string,
    private readonly ids: string[],
    private readonly written: Written,
  ) {
    for (const id of written.withoutLines) this.all.push({ id, kind: 'no_lines', lines: [] });
  }

  addUnmatched(byOrder: Map<string, unknown[]>): void {
    for (const [id, lines] of byOrder) this.all.push({ id, kind: 'no_stock_row', lines });
  }

  async addFractions(batches: Lines[]): Promise<void> {
    const blamed: OrderLine[] = [];
    for (const { release, totals } of batches) {
      const { scale } = release;
      if (scale === undefined) continue;
      for (const total of totals.filter(([quantity]) => isRounded(Number(quantity), scale)))
        blamed.push(
          ...(await this.linesOf(release, total)).filter(({ quantity }) => isRounded(quantity, scale)),
        );
    }
    this.add('fraction_lost', blamed);
  }

  /** Blames as few orders as explain each shortage, and resolves to their ids. */
  async addShortages(shortages: Shortage[]): Promise<string[]> {
    const blamed: OrderLine[] = [];
    for (const { release, total, missing } of shortages) {
      let unexplained = missing;
      for (const line of (await this.linesOf(release, total)).toSorted((a, b) => b.quantity - a.quantity)) {
        if (unexplained <= 0) break;
        unexplained -= line.quantity;
        blamed.push(line);
      }
    }
    return this.add('below_zero', blamed);
  }

  /** Stores those that were added since the last call. */
  async store(): Promise<void> {
    const added = this.all.slice(this.stored);
    this.stored = this.all.length;
    if (added.length > 0)
      await this.tx.backend.firing.insertWarnings(this.tx, this.rule, this.written, added);
  }

  private add(kind: WarningKind, blamed: OrderLine[]): string[] {
    const byOrder = new Map<string, unknown[]>();
    for (const { id, to, line } of blamed)
      byOrder.set(id, [...(byOrder.get(id) ?? []), { to, lines: [line] }]);
    for (const [id, lines] of byOrder) this.all.push({ id, kind, lines });
    return [...byOrder.keys()];
  }

  private async linesOf({ stock, key }: Release, [, ...values]: Totals[number]): Promise<OrderLine[]> {
    this.linesByStockRow ??= byStockRow(
      await this.tx.backend.firing.readReleased(this.tx, this.rule, this.written, this.ids),
    );
    const line = Object.fromEntries(key.map(({ name }, index) => [name, values[index] ?? null]));
    return this.linesByStockRow.get(stockRowOf(tableLabel(stock), line)) ?? [];
  }
}

/** A sum of floating-point quantities is a little off without having lost anything. */
function isRounded(quantity: number, scale: number): boolean {
  const units = quantity * 10 ** scale;
  return Math.abs(units - Math.round(units)) > 1e-6;
}

function byStockRow(lines: OrderLine[]): Map<string, OrderLine[]> {
  const groups = new Map<string, OrderLine[]>();
  for (const each of lines) {
    const stockRow = stockRowOf(each.to, each.line);
    const group = groups.get(stockRow) ?? [];
    group.push(each);
    groups.set(stockRow, group);
  }
  return groups;
}

function stockRowOf(to: string, line: OrderLine['line']): string {
  return JSON.stringify([to, { ...line, quantity: undefined }]);
}
