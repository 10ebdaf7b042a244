import { type Entry, sentences } from './draft';
import { findReservations, RESERVATIONS } from './find-lines';
import { countingTables, isStockTable, type Stock } from './find-stock';
import { showPair, toEntries } from './guess-lines';
import { listNames, nounOf, tableName } from './names';
import { describeTrial, isRefuted } from './sample-rows';
import type { ShopTable } from './shop-schema';

/** Why releasing into the likeliest table could do harm. */
export function doubtAbout(orders: ShopTable, stock: Stock): string | undefined {
  const { table, link, missing, trial, counters, fromOrder } = stock;
  const name = tableName(table);
  const found = `${name} counts stock (${describeCounters(stock)}), and { ${matchOf(stock).map(showPair).join(', ')} } may lead to it.`;
  if (isRefuted(trial)) return `${found} The rows say otherwise. ${describeTrial(trial)}`;
  const trigger = orders.updateTriggers.find(({ body }) =>
    body
      .toLowerCase()
      .split(/[^\p{L}\d_]+/u)
      .includes(table.name.toLowerCase()),
  );
  if (trigger) {
    return `${found} But the trigger ${trigger.name} on ${tableName(orders)} uses that table. If it gives stock back when an order is closed, a release would do so twice.`;
  }
  if (missing.length > 0 && trial?.repeated !== 0) {
    return `${found} But its key also has ${listNames(missing)}, which ${tableName(link.from)} lacks. Make "from" a query that gives it.`;
  }
  if (trial?.repeated && fromOrder.length === 0)
    return `${found} But that finds several rows for some lines.`;
  if (RESERVATIONS.test(nounOf(link.from).replace(nounOf(orders), '')) && !counters.held) {
    return `${found} But these rows look like reservations, and adding them to a count that they never lowered would invent stock. If they did not lower it, delete them under "then" instead.`;
  }
  return undefined;
}

export function describeSearch(tables: ShopTable[], lines: ShopTable, tied: Stock[]): string {
  if (tied.length > 0) return `It could be any of ${listNames(tied.map(({ table }) => table))}.`;
  const counting = countingTables(tables).filter(({ table }) => isStockTable(table));
  const reservations = findReservations(tables, lines).map(({ table }) => table);
  const described = counting.map((stock) => `${tableName(stock.table)} (${describeCounters(stock)})`);
  return (
    sentences(
      counting.length > 0 && `No column of ${tableName(lines)} leads to ${described.join(' or ')}.`,
      reservations.length > 0 &&
        `${listNames(reservations)} may record what each order reserved: then make "from" a query over it, and delete its rows under "then".`,
    ) ?? 'None was found.'
  );
}

function describeCounters({ counters: { held, available, onHand } }: Pick<Stock, 'counters'>): string {
  return listNames([held, available, onHand].filter((column) => column !== undefined));
}

export function blankStock(doubt: string | undefined): Entry[] {
  return [
    {
      key: 'to',
      advice: sentences(
        'The table that counts stock.',
        doubt,
        'If closing should change no count, remove "release".',
      ),
    },
    { key: 'match', advice: 'Each key column of that table with its line column, as in { sku: sku_code }.' },
    { key: 'add', advice: 'Its count of available units. For a count of reserved units, use "subtract".' },
  ];
}

export function guessTo(stock: Stock, candidates: Stock[], reservations: { table: ShopTable }[]): Entry {
  const others = candidates.filter((other) => other !== stock && !isRefuted(other.trial));
  const advice = sentences(
    stock.table.unfit,
    others.length > 0 &&
      `Stock is also counted in ${listNames(others.map(({ table }) => table))}. If an order takes from there too, add a second release.`,
    reservations.length > 0 &&
      `If orders reserve stock only by rows of ${listNames(reservations.map(({ table }) => table))}, remove "release" and delete those under "then".`,
  );
  return { key: 'to', value: tableName(stock.table), advice };
}

export function guessMatch(stock: Stock): Entry {
  const { link, trial, missing, unique, table } = stock;
  const advice = sentences(
    !link.declared && `No foreign key says that this leads to ${tableName(table)}. ${describeTrial(trial)}`,
    missing.length > 0
      ? `The key also has ${listNames(missing)}, so this holds only while the same goods never have a second row.`
      : !unique && 'No unique index stops it from finding several rows, which would fail the order.',
  );
  return { key: 'match', value: matchOf(stock), note: 'Stock column: line column.', advice };
}

function matchOf({ link, fromOrder }: Stock): { key: string; value: string }[] {
  return toEntries([...link.pairs, ...fromOrder].map(([ofLine, ofStock]) => [ofStock, ofLine]));
}
