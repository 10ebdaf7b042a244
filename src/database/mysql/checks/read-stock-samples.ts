import type { StockSample } from '../../checks';
import type { Sql } from '../../database';
import type { Release } from '../../rule/rule';
import { lineSource, stockTable } from '../firing/tables';
import { Prisma } from '../generated/client';
import { byIds } from '../lock-rows';
import { selectJson } from '../select-json';
import { findStock, readLines, type Line } from '../stock';

const { Decimal } = Prisma;

type Counters = [id: string, matches: unknown, reserved: string | null, available: string | null];

/** It finds lines and stock rows as a firing does. */
export async function readStockSamples(tx: Sql, release: Release, ids: string[]): Promise<StockSample[]> {
  if (ids.length === 0) return [];
  const byKey = groupBy(await readLines(tx, lineSource(release), ids), (line) =>
    JSON.stringify(line.slice(2)),
  );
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
  const stock = stockTable(release);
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
  // In a table without a unique key, several rows have one id.
  const byId = groupBy(rows, ([id]) => id);
  const byPosition = groupBy(found, ([position]) => position);
  return keys.map((_, position) => [
    ...new Set(byPosition.get(position)?.flatMap(([, id]) => byId.get(id) ?? [])),
  ]);
}

function groupBy<Item, Key>(items: Item[], keyOf: (item: Item) => Key): Map<Key, Item[]> {
  const groups = new Map<Key, Item[]>();
  for (const item of items) {
    const group = groups.get(keyOf(item)) ?? [];
    group.push(item);
    groups.set(keyOf(item), group);
  }
  return groups;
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
