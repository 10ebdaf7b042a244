import type { StockSample } from '../../checks';
import type { Sql } from '../../database';
import type { Release } from '../../rule/rule';
import { Prisma } from '../generated/client';
import { byIds } from '../lock-rows';
import { selectJson } from '../select-json';
import { findStock, readLines, type Line } from '../stock';
import { lineSourceOf, stockTableOf } from './tables';

const { Decimal } = Prisma;

type Counters = [id: string, matches: unknown, reserved: string | null, available: string | null];

/** It finds lines and stock rows as a firing does. */
export async function readStockSamples(tx: Sql, release: Release, ids: string[]): Promise<StockSample[]> {
  if (ids.length === 0) return [];
  const byKey = new Map<string, Line[]>();
  for (const line of await readLines(tx, lineSourceOf(release), ids)) {
    const key = JSON.stringify(line.slice(2));
    if (!byKey.has(key)) byKey.set(key, []);
    byKey.get(key)?.push(line);
  }
  const keys = [...byKey.keys()].sort((one, other) => one.localeCompare(other, 'en', { numeric: true }));
  const parts = keys.map((key) => JSON.parse(key) as StockSample['key']);
  const stock = await readStockRows(tx, release, parts);
  return keys.map((key, index) =>
    summarize(release, parts[index] ?? [], byKey.get(key) ?? [], stock[index] ?? []),
  );
}

/** For each key, the stock rows that have it, whether or not they meet `stockWhere`. */
async function readStockRows(tx: Sql, release: Release, keys: StockSample['key'][]): Promise<Counters[][]> {
  if (keys.length === 0) return [];
  const { stockWhere = 'true', subtract, add } = release;
  const stock = stockTableOf(release);
  const found = await findStock(tx, { ...stock, where: undefined }, keys);
  const counter = (name?: string): string => (name ? `CAST(stock.${name} AS CHAR)` : 'NULL');
  const rows = await selectJson<Counters>(
    tx,
    [stock.key.textSql, `coalesce(${stockWhere}, false)`, counter(subtract), counter(add)],
    byIds(
      stock,
      found.map(([, id]) => id),
    ),
  );
  const byId = new Map(rows.map((row) => [row[0], [row]]));
  const byKey = keys.map((): Counters[] => []);
  for (const [position, id] of found) byKey[position]?.push(...(byId.get(id) ?? []));
  return byKey;
}

function summarize(
  { scale }: Release,
  key: StockSample['key'],
  lines: Line[],
  stock: Counters[],
): StockSample {
  const orders = lines.map(([id]) => id).sort();
  const quantities = lines.map(([, quantity]) => quantity);
  const quantity = quantities.reduce((sum, each) => sum.add(each), new Decimal(0));
  const matching = stock.filter(([, matches]) => Boolean(matches));
  const below = (limit: Prisma.Decimal | number, values: (string | null)[]): string | null =>
    values.find((value) => value !== null && new Decimal(value).lessThan(limit)) ?? null;
  return {
    key,
    orders: [...new Set(orders)],
    repeatedIn: orders.find((id, index) => id === orders[index + 1]) ?? null,
    quantity: quantity.toFixed(),
    fraction: quantities.find((each) => new Decimal(each).decimalPlaces() > (scale ?? Infinity)) ?? null,
    existing: stock.length,
    matching: matching.length,
    short: below(
      quantity,
      matching.map(([, , reserved]) => reserved),
    ),
    negative: below(
      0,
      matching.map(([, , , available]) => available),
    ),
  };
}
