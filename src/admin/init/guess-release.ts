import { type Entry, sentences } from './draft';
import { type OrderLink, settleLinks } from './find-children';
import { findQuantity, findReservations, lineCandidates, type Lines } from './find-lines';
import { findStock, likeliest, type Stock } from './find-stock';
import { guessCounters } from './guess-counters';
import { guessLineFilter, guessStockFilter } from './guess-filters';
import { guessOrder, guessQuantity } from './guess-lines';
import { blankStock, describeSearch, doubtAbout, guessMatch, guessTo } from './guess-stock';
import { fromColumns, joinSql, type Link, type Pair } from './links';
import { listNames, tableName } from './names';
import type { Shop } from './shop';
import type { ShopTable } from './shop-schema';

/** The release, and the table of lines that it reads. */
export async function guessRelease(shop: Shop, when?: string): Promise<{ entry: Entry; lines?: ShopTable }> {
  const { sampler, tables, orders, children } = shop;
  const [lines = orderAsLine(shop), ...rivals] = lineCandidates(children, orders);
  if (!lines) {
    const advice = 'No table of order lines was found, so no stock is given back.';
    return { entry: { key: 'release', value: [], advice } };
  }
  const links = await settleLinks(sampler, lines);
  const toOrder = links.length === 1 ? links[0] : undefined;

  // A table with a row for each order records stock movements; it does not count stock.
  const others = tables.filter(
    (table) => table !== orders && !children.some((child) => child.table === table),
  );
  const reservation = findReservations(others, lines.table).find(({ link }) => link)?.link;
  const source = reservation?.from ?? lines.table;
  const candidates = await findStock(sampler, others, source, orders);
  const [best, second] = likeliest(candidates);
  const stock = second ? undefined : best;
  const doubt = stock ? doubtAbout(orders, stock) : describeSearch(others, source, likeliest(candidates));

  const value = [
    guessFrom(lines, rivals, toOrder, reservation, stock),
    guessOrder(shop, lines, links),
    ...(await guessLineFilter(sampler, source, reservation ? undefined : toOrder, stock)),
    guessQuantity(source, findQuantity(source)),
    ...(stock && !doubt
      ? [
          guessTo(stock, candidates, findReservations(tables, source)),
          guessMatch(stock),
          ...(await guessStockFilter(sampler, others, stock)),
          ...(await guessCounters(sampler, stock, toOrder && when ? { toOrder, when } : undefined)),
        ]
      : blankStock(doubt)),
  ];
  return { entry: { key: 'release', value }, lines: lines.table };
}

/** An order for one product has no lines: it names the product and the quantity itself. */
function orderAsLine({ orders, id }: Shop): Lines | undefined {
  const quantity = findQuantity(orders);
  if (!quantity || /^number$/i.test(quantity.name) || id.length === 0) return undefined;
  const pairs = id.map((column): Pair => [column, column]);
  const link = { from: orders, to: orders, pairs, declared: true, named: true, missing: [], unique: true };
  return { name: orders.name, table: orders, links: [link], quantity };
}

function guessFrom(
  lines: Lines,
  rivals: Lines[],
  toOrder?: OrderLink,
  reservation?: Link,
  stock?: Stock,
): Entry {
  const key = 'from';
  const query = (sql: string) => [{ key: 'sql', value: sql }];
  if (reservation && toOrder) {
    const { from: table } = reservation;
    const order = fromColumns(toOrder).filter(
      ({ name }) => !table.columns.some((column) => column.name === name),
    );
    const columns = ['r.*', ...order.map(({ sql }) => `l.${sql}`)].join(', ');
    return {
      key,
      value: query(
        `SELECT ${columns} FROM ${table.sql} r\nJOIN ${lines.table.sql} l ON ${joinSql(reservation, 'r', 'l')}`,
      ),
      advice: `${tableName(table)} seems to record the stock that each line reserved. If the shop deletes those rows when it cancels an order, do so under "then".`,
    };
  }
  if (stock && stock.fromOrder.length > 0 && toOrder) {
    const columns = stock.fromOrder.map(([{ sql }]) => `o.${sql}`).join(', ');
    return {
      key,
      value: query(
        `SELECT l.*, ${columns} FROM ${lines.table.sql} l\nJOIN ${toOrder.to.sql} o ON ${joinSql(toOrder, 'l', 'o')}`,
      ),
      advice: `Each line is taken to use the stock of its order's ${listNames(stock.fromOrder.map(([column]) => column))}.`,
    };
  }
  const advice = sentences(
    lines.table.unfit,
    lines.table === toOrder?.to && 'Each order is taken to be its own single line.',
    rivals.length > 0 &&
      `Should be the rows that took stock. These have quantities for an order too: ${listNames(rivals.map(({ table }) => table))}.`,
  );
  return { key, value: tableName(lines.table), advice };
}
