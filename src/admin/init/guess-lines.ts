import { type Entry, sentences } from './draft';
import type { OrderLink } from './find-children';
import type { Lines } from './find-lines';
import { fromColumns, type Pair, toColumns } from './links';
import { bestNamed, listNames, settingName, tableName } from './names';
import { describeTrial } from './sample-rows';
import type { Shop } from './shop';
import { isNumber, type ShopColumn, type ShopTable } from './shop-schema';

/** `order`, from the links that the rows bear out. A wrong one would release another order's stock. */
export function guessOrder({ orders, id }: Shop, lines: Lines, links: OrderLink[]): Entry {
  const key = 'order';
  const [link, second] = links;
  if (!link) {
    const tried = listNames([...new Set(lines.links.flatMap(fromColumns))]);
    const advice = `Each line column with the column of ${tableName(orders)} that it holds, as in { order_id: id }. The values of ${tried} in the latest lines match no key of that table.`;
    return { key, advice };
  }
  if (second) {
    const choices = links.map(({ pairs }) => `{ ${toEntries(pairs).map(showPair).join(', ')} }`);
    const advice = `Line column: order column. Neither the types nor the rows tell these apart: ${choices.join(' or ')}.`;
    return { key, advice };
  }
  if (link.missing.length > 0) {
    const advice = `${listNames(toColumns(link))} names an order only together with ${listNames(link.missing)}, which ${tableName(lines.table)} lacks. Make "from" a query that gives both, and pair each with its order column here.`;
    return { key, advice };
  }
  const isId = link.pairs.length === 1 && id.length === 1 && toColumns(link)[0] === id[0];
  const advice = link.declared
    ? undefined
    : sentences(
        `No foreign key says that ${listNames(fromColumns(link))} holds ${listNames(toColumns(link))} of ${tableName(orders)}.`,
        describeTrial(link.trial),
        !link.unique && 'No unique index stops two orders from having the same value.',
      );
  return isId
    ? { key, value: listNames(fromColumns(link)), advice }
    : { key, value: toEntries(link.pairs), note: 'Line column: order column.', advice };
}

export function guessQuantity(table: ShopTable, quantity: ShopColumn | undefined): Entry {
  const key = 'quantity';
  if (!quantity)
    return { key, advice: 'The column with the number of units, or 1 if each line is one unit.' };
  const others = bestNamed(table.columns.filter(isNumber), /(^|_)(quantity|qty)(_|$)/).filter(
    (c) => c !== quantity,
  );
  const isPlain = bestNamed([quantity], /^(quantity|qty)$/).length > 0 && others.length === 0;
  const advice = sentences(
    'Should be the number of units that the line took from stock.',
    others.length > 0 && `The table also has ${listNames(others)}.`,
  );
  return { key, value: settingName(quantity.name), advice: isPlain ? undefined : advice };
}

export function toEntries(pairs: Pair[]): { key: string; value: string }[] {
  return pairs.map(([left, right]) => ({ key: settingName(left.name), value: settingName(right.name) }));
}

export function showPair({ key, value }: { key: string; value: string }): string {
  return `${key}: ${value}`;
}
