import type { Sql } from '../../database';
import type { Lines, StockRow, Totals } from '../../firing-values';
import { tableLabel, type Release } from '../../rule/rule';
import { Prisma } from '../generated/client';
import { readLines as selectLines, type Line } from '../stock';
import { lineSource } from './tables';

/** As many digits as a DECIMAL can have. */
const Decimal = Prisma.Decimal.clone({ precision: 65 });

export function linesOf(tx: Sql, release: Release, ids: string[]): Promise<Line[]> {
  return selectLines(tx, lineSource(release), ids);
}

export async function readTotals(tx: Sql, release: Release, ids: string[]): Promise<Lines> {
  return { release, totals: totalsOf(await linesOf(tx, release, ids)) };
}

export function totalsOf(lines: Line[]): Totals {
  const groups = new Map<string | null, { key: (string | null)[]; quantities: string[] }>();
  for (const line of lines) {
    const name = line.length === 3 ? (line[2] ?? null) : JSON.stringify(line.slice(2));
    const group = groups.get(name);
    if (group) group.quantities.push(line[1]);
    else groups.set(name, { key: line.slice(2), quantities: [line[1]] });
  }
  return [...groups.values()].map(({ key, quantities }) => [sum(quantities), ...key]);
}

/** Exact. Small whole numbers, which nearly all quantities are, take the quick way. */
export function sum(quantities: string[]): string {
  if (quantities.every((quantity) => /^-?\d{1,9}$/.test(quantity)))
    return String(quantities.reduce((total, quantity) => total + Number(quantity), 0));
  return quantities.reduce((total, quantity) => total.plus(quantity), new Decimal(0)).toFixed();
}

/** By order, the JSON text `{to, lines: [{...key, quantity}]}`. */
export function releasedByOrder({ stock, key }: Release, lines: Line[]): Map<string, string> {
  const names = key.map(({ name }) => `${JSON.stringify(name)}:`);
  const opening = `{"to":${JSON.stringify(tableLabel(stock))},"lines":[`;
  const byOrder = new Map<string, string>();
  for (const line of lines) {
    const fields = names.reduce(
      (text, name, index) => `${text}${name}${JSON.stringify(line[index + 2])},`,
      '',
    );
    // JSON allows none of the zeros that ZEROFILL adds.
    const entry = `{${fields}"quantity":${line[1].replace(/^0+(?=\d)/, '')}}`;
    const earlier = byOrder.get(line[0]);
    byOrder.set(line[0], earlier === undefined ? opening + entry : `${earlier},${entry}`);
  }
  for (const [id, text] of byOrder) byOrder.set(id, `${text}]}`);
  return byOrder;
}

export async function readLines(tx: Sql, batches: Lines[], ids: string[]): Promise<Map<string, unknown[]>> {
  const byOrder = new Map<string, unknown[]>();
  for (const { release, totals } of batches.filter((batch) => batch.totals.length > 0)) {
    for (const [id, text] of releasedByOrder(release, await linesWithin(tx, { release, totals }, ids)))
      byOrder.set(id, [...(byOrder.get(id) ?? []), JSON.parse(text)]);
  }
  return byOrder;
}

export async function ordersNeeding(tx: Sql, rows: StockRow[], ids: string[]): Promise<Map<string, string>> {
  const needs = new Map<string, string>();
  for (const release of new Set(rows.map((row) => row.release))) {
    const totals = rows.filter((row) => row.release === release).map((row) => row.total);
    for (const [id, , ...key] of await linesWithin(tx, { release, totals }, ids))
      needs.set(id, `${tableLabel(release.stock)}: ${key.join(' / ')}`);
  }
  return needs;
}

async function linesWithin(tx: Sql, { release, totals }: Lines, ids: string[]): Promise<Line[]> {
  const keys = new Set(totals.map((total) => JSON.stringify(total.slice(1))));
  return (await linesOf(tx, release, ids)).filter((line) => keys.has(JSON.stringify(line.slice(2))));
}
