import type { Entry } from './draft';
import type { Child } from './find-orders';
import { bestNamed, settingName, snakeCase, tableName } from './names';
import { isNumber, type ShopColumn, type ShopTable } from './read-schema';

const QUANTITY = [
  /^(quantity|qty)$/,
  /^(product|sku|item|goods|buy)_(quantity|qty|num|count)$|^qty_ordered$/,
  /^(count|num|units)$/,
];
const AMOUNT = '(stock|quantity|qty|count|units|inventory)';
const counter = (words: string) => new RegExp(`^(${AMOUNT}_)?(${words})(_${AMOUNT})?$`);
const HELD = counter('reserved|locked|lock|frozen|held|allocated');
const AVAILABLE = counter('available|sellable|saleable|remaining');
const ON_HAND = [counter('stock|inventory|in_stock|on_hand'), /^(quantity|qty)$/];
const STOCK_TABLE = /(^|_)(stocks?|inventory|inventories)(_|$)/;
const GOODS_TABLE = /(^|_)(products?|variants?|skus?|goods|items?|articles?|books?)$/;

export type Lines = Child & { quantity: ShopColumn };

interface Stock {
  table: ShopTable;
  match: [ofStock: ShopColumn, ofLine: ShopColumn][];
  counters: Entry[];
}

export function findLines(children: Child[]): Lines | undefined {
  const counted = children.flatMap((child) => {
    const [quantity] = bestNamed(child.table.columns.filter(isNumber), ...QUANTITY);
    return quantity && !/refund|return|ship|invoice|cart|log|history|movement/i.test(child.name)
      ? { ...child, quantity }
      : [];
  });
  return bestNamed(counted, /(^|_)(items?|lines?|details?|products?|goods)$/, /./)[0];
}

export function guessRelease(tables: ShopTable[], children: Child[], lines: Lines): Entry[] {
  // A table with a row for each order records stock movements; it does not count stock.
  const others = tables.filter((table) => !children.some((child) => child.table === table));
  const candidates = others.flatMap((table) => readAsStock(table, lines.table) ?? []);
  const [stock, rival] = likeliest(candidates);
  const from = [
    { key: 'from', value: tableName(lines.table) },
    { key: 'order', value: settingName(lines.column.name) },
    { key: 'quantity', value: settingName(lines.quantity.name) },
  ];
  if (
    stock &&
    !rival &&
    /reserv|hold/i.test(lines.name) &&
    !stock.counters.some(({ key }) => key === 'subtract')
  ) {
    const advice =
      'These rows look like reservations, and adding them to a count that they never lowered would invent stock. ' +
      `If they did lower it, name ${tableName(stock.table)} and its counter; if not, remove "release" and delete them under "then".`;
    return [...from, { key: 'to', advice }];
  }
  if (!stock || rival) {
    const choice = rival ? `: one of ${candidates.map(({ table }) => tableName(table)).join(', ')}` : '';
    return [
      ...from,
      {
        key: 'to',
        advice: `The table that counts stock${choice}. If orders hold no stock, remove "release".`,
      },
      {
        key: 'match',
        advice: 'Each key column of that table with its line column, as in { sku: sku_code }.',
      },
      { key: 'add', advice: 'Its count of available units. For a count of held units, use "subtract".' },
    ];
  }
  const match = stock.match.map(([ofStock, ofLine]) => ({
    key: settingName(ofStock.name),
    value: settingName(ofLine.name),
  }));
  return [
    ...from,
    { key: 'to', value: tableName(stock.table) },
    { key: 'match', value: match, note: 'Stock column: line column.' },
    ...stock.counters,
  ];
}

/** A table of stock rather than of goods; then the finest, such as a product's variant over the product. */
function likeliest(candidates: Stock[]): Stock[] {
  const named = candidates.filter(({ table }) => STOCK_TABLE.test(snakeCase(table.name)));
  const best = named.length > 0 ? named : candidates;
  const refersTo = (table: ShopTable, target: ShopTable) =>
    table !== target &&
    table.columns.some((column) => target.columns.some((key) => pointsAt(column, target, key)));
  return best.filter(({ table }) => !best.some((other) => refersTo(other.table, table)));
}

function readAsStock(table: ShopTable, lines: ShopTable): Stock | undefined {
  if (![STOCK_TABLE, GOODS_TABLE].some((pattern) => pattern.test(snakeCase(table.name)))) return undefined;
  const counters = guessCounters(table);
  const matches = table.indexes
    .filter(({ unique, partial }) => unique && !partial)
    .map((index) => ({
      size: index.columns.length,
      pairs: table.columns
        .filter(({ name }) => index.columns.includes(name))
        .flatMap((key): Stock['match'] => {
          const column = lines.columns.find((line) => pointsAt(line, table, key) || holdsTheSame(line, key));
          return column ? [[key, column]] : [];
        }),
    }));
  const match = matches.find(({ size, pairs }) => pairs.length === size)?.pairs;
  return match && counters.length > 0 ? { table, match, counters } : undefined;
}

function pointsAt({ name, references }: ShopColumn, table: ShopTable, key: ShopColumn): boolean {
  if (references) return references.some(({ oid, column }) => oid === table.oid && column === key.name);
  // variant_id for product_variants.id, and sku_id for pms_sku_stock.id.
  const stem = /([a-z]+)_id$/.exec(snakeCase(name))?.[1];
  return (
    snakeCase(key.name) === 'id' &&
    !!stem &&
    new RegExp(`(^|_)${stem}s?(_stock)?$`).test(snakeCase(table.name))
  );
}

function holdsTheSame(line: ShopColumn, key: ShopColumn): boolean {
  if (line.references && key.references) {
    return line.references.some((a) => key.references?.some((b) => a.oid === b.oid && a.column === b.column));
  }
  const [lineName, keyName] = [line, key].map(({ name }) => snakeCase(name).replace(/_(code|id)$/, ''));
  return lineName === keyName && keyName !== 'id';
}

function guessCounters({ columns }: ShopTable): Entry[] {
  const numbers = columns.filter(isNumber);
  const [held] = bestNamed(numbers, HELD);
  // Beside a held count, a plain "stock" is usually what is on the shelf, which placing an order leaves alone.
  const [available] = held ? bestNamed(numbers, AVAILABLE) : bestNamed(numbers, AVAILABLE, ...ON_HAND);
  const entry = (key: string, { name }: ShopColumn, change: string): Entry => ({
    key,
    value: settingName(name),
    advice: `Right only if placing an order, not paying for it, ${change} ${settingName(name)}.`,
  });
  return [
    ...(held ? [entry('subtract', held, 'raises')] : []),
    ...(available ? [entry('add', available, 'lowers')] : []),
  ];
}
