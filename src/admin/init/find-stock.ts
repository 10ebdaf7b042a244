import { type Counters, findCounters } from './find-counters';
import { type Link, linkTo, type Pair, pairKey } from './links';
import { meaningOf, nounOf, prefer } from './names';
import { isRefuted, type Sampler, type Trial } from './sample-rows';
import { primaryKey, type ShopColumn, type ShopTable, uniqueKeys } from './shop-schema';

const STOCK_TABLE = /stock|inventory/;
const GOODS_TABLE = /(product|variant|variation|sku|spu|good|item|article|book)$/;
/** These have quantities of goods too, but record what happened or what someone wants. */
const NOT_STOCK =
  /cart|basket|quote|wish|order|purchase|invoice|ship|refund|return|reserv|allocation|history|bundle|(^|_)(log|move|movement|change|transaction|transfer|adjustment|alert|idx|tmp)(_|$)/;
const GOODS = /(product|variant|variation|sku|good|item|article|book|isbn)$/;
/** What tells one stock row from another for the same goods. */
const PLACE = /(warehouse|location|store|shop|site|depot|source|tenant|merchant|lot|batch)$/;
/** A line's other ties, which can look like the key of a table of items. */
const OTHER_TIES = /(^|_)(parent|order|quote|cart|line)(_|$)/;

export interface Stock {
  table: ShopTable;
  counters: Counters;
  /** From the lines. */
  link: Link;
  /** The parts of the key that the order holds, such as its warehouse. */
  fromOrder: Pair[];
  /** The parts of the key that neither holds. */
  missing: ShopColumn[];
  /** A unique index covers the key, among the rows that meet `keyWhere`. */
  unique: boolean;
  keyWhere: string | null;
  trial?: Trial;
}

/** Every table that counts units of something, whether or not the lines lead to it. */
export function countingTables(tables: ShopTable[]): { table: ShopTable; counters: Counters }[] {
  return tables.flatMap((table) => {
    const noun = nounOf(table);
    const counters = findCounters(table, STOCK_TABLE.test(noun) || GOODS_TABLE.test(noun));
    const counts = counters.held ?? counters.available ?? counters.onHand;
    return counts && !NOT_STOCK.test(noun) ? { table, counters } : [];
  });
}

export function isStockTable(table: ShopTable): boolean {
  return STOCK_TABLE.test(nounOf(table));
}

/** The counting tables that these lines lead to, each tried on the latest lines. */
export async function findStock(
  sampler: Sampler,
  tables: ShopTable[],
  lines: ShopTable,
  orders: ShopTable,
): Promise<Stock[]> {
  const found: Stock[] = [];
  for (const { table, counters } of countingTables(tables)) {
    const tried: Stock[] = [];
    for (const match of table === lines ? [] : matchesOf(table, lines, orders)) {
      tried.push({
        table,
        counters,
        ...match,
        trial: await sampler.follow(match.link, match.keyWhere ?? undefined),
      });
    }
    const best = prefer(
      tried,
      ({ trial }) => !isRefuted(trial),
      ({ missing }) => missing.length === 0,
      ({ unique }) => unique,
      ({ link }) => link.declared,
    );
    found.push(...best.slice(0, 1));
  }
  return found;
}

/** A table of stock rather than of goods; then the finest, such as a product's variant over the product. */
export function likeliest(candidates: Stock[]): Stock[] {
  const best = prefer(
    candidates,
    ({ trial }) => !isRefuted(trial),
    ({ table }) => isStockTable(table),
  );
  return prefer(
    best,
    ({ table }) => !best.some((other) => other.table !== table && linkTo(other.table, table)),
  );
}

function matchesOf(
  stock: ShopTable,
  lines: ShopTable,
  orders: ShopTable,
): Omit<Stock, 'table' | 'counters'>[] {
  const [lineId, second] = primaryKey(lines);
  const usable = lines.columns.filter(
    (column) => (column !== lineId || second) && !OTHER_TIES.test(meaningOf(lines, column).noun),
  );
  const about = (pattern: RegExp) => (column: ShopColumn) => {
    const { noun, own } = meaningOf(stock, column);
    return !own && pattern.test(noun) && !Object.values(findCounters(stock, true)).includes(column);
  };
  const places = stock.columns.filter(about(PLACE));
  const keys = [
    ...uniqueKeys(stock).map((key) => ({ ...key, unique: true })),
    // Many a stock table has one row for each product, and no index that says so.
    ...stock.columns
      .filter((column) => isStockTable(stock) && about(GOODS)(column))
      .map((column) => ({ columns: [column, ...places], where: null, unique: false })),
  ];
  return keys.flatMap(({ columns, where, unique }) => {
    const link = pairKey(lines, stock, columns, usable);
    if (link.pairs.every(([, part]) => places.includes(part))) return [];
    const rest = columns.filter((part) => !link.pairs.some(([, paired]) => paired === part));
    const fromOrder = pairKey(orders, stock, rest).pairs;
    const missing = rest.filter((part) => !fromOrder.some(([, paired]) => paired === part));
    return { link, fromOrder, missing, unique, keyWhere: where };
  });
}
