import type { Child } from './find-children';
import { type Link, linkTo } from './links';
import { bestNamed, nounOf, prefer } from './names';
import { isNumber, type ShopColumn, type ShopTable } from './shop-schema';

const QUANTITY = [
  /^(quantity|qty)$/,
  /^(product|sku|item|goods|buy|order|ordered|pay|cart)_(\w+_)?(quantity|qty|nums?|count|number)$|^(qty|quantity)_ordered$/,
  /^(count|nums?|units|number|seats|tickets)$/,
  /^(quantity|qty)_(allocated|reserved)$|^(allocated|reserved)_(quantity|qty)$/,
];
const LINES = /(item|line|detail|product|good|sku|position|entry)$/;
/** These refer to orders and have quantities, but not the quantities that an order took from stock. */
const NOT_LINES =
  /refund|return|ship|deliver|fulfil|invoice|credit|claim|exchange|after_?sale|comment|review|history|movement|(^|_)(log|tax|cart)(_item)?$/;
export const RESERVATIONS = /reserv|allocation|(^|_)(hold|lock)(_|$)/;

export interface Lines extends Child {
  quantity?: ShopColumn;
}

export function findQuantity({ columns }: ShopTable): ShopColumn | undefined {
  const numbers = columns.filter(isNumber);
  const explained = numbers.find(({ comment }) =>
    /^(购买|商品|货品|下单)*的?(购买)?数量/.test(comment ?? ''),
  );
  return bestNamed(numbers, ...QUANTITY)[0] ?? explained;
}

/** The tables that could hold an order's lines, the likeliest first. */
export function lineCandidates(children: Child[], orders: ShopTable): Lines[] {
  const candidates = children
    .map((child) => ({ ...child, quantity: findQuantity(child.table) }))
    .filter(({ table, quantity }) => {
      const noun = nounOf(table).replace(nounOf(orders), '');
      return (
        !NOT_LINES.test(noun) &&
        (quantity !== undefined || /^_?(line_?)?(item|line|product|good)$/.test(noun))
      );
    });
  const best = prefer(
    candidates,
    ({ quantity }) => quantity !== undefined,
    ({ table }) => LINES.test(nounOf(table)),
    ({ table }) => nounOf(table).startsWith(nounOf(orders)),
  ).sort((a, b) => a.name.length - b.name.length);
  return [...best, ...candidates.filter((lines) => lines.quantity && !best.includes(lines))];
}

/** Tables that record which stock each line has reserved, with their link to the lines if one is found. */
export function findReservations(tables: ShopTable[], lines: ShopTable): { table: ShopTable; link?: Link }[] {
  return tables
    .filter((table) => table !== lines && RESERVATIONS.test(nounOf(table)) && findQuantity(table))
    .map((table) => ({ table, link: linkTo(table, lines) }));
}
