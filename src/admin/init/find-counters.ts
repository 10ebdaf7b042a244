import { bestNamed } from './names';
import { isNumber, type ShopColumn, type ShopTable } from './shop-schema';

const AMOUNT = '(stock|quantity|qty|count|num|number|amount|units|inventory|level|seats|tickets)';
const counter = (words: string) =>
  new RegExp(`^((product|goods|sku|item|total|current)_)?(${AMOUNT}_)*(${words})(_${AMOUNT})*$`);
const HELD = counter(
  'reserved?|locked|lock|frozen|freeze|(on_)?hold|held|allocated|committed|occupied|blocked',
);
const AVAILABLE = counter('available|avail|sell?able|saleable|remaining|remain|left|surplus');
const ON_HAND = counter('stocks?|stocked|inventory|in_stock|on_?hand');
const PLAIN_COUNT = [/^((product|goods|sku|item)_)?(quantity|qty)$/, /^(count|num|number|units)$/];
const SOLD = counter('sold|sales?');

export interface Counters {
  /** Placing an order raises it. */
  held?: ShopColumn;
  /** What may still be sold. */
  available?: ShopColumn;
  /** What is on the shelf or, where nothing counts held units, what may still be sold. */
  onHand?: ShopColumn;
  sold?: ShopColumn;
}

/** A bare `quantity` is stock only in a table of goods. */
export function findCounters({ columns }: ShopTable, holdsGoods: boolean): Counters {
  const numbers = columns.filter((column) => isNumber(column) && !column.generated);
  const find = (comment: RegExp, ...names: RegExp[]) =>
    bestNamed(numbers, ...names)[0] ?? numbers.find((column) => comment.test(column.comment ?? ''));
  const onHand = find(/^(商品|货品)?库存(数量|数|量)?$/, ON_HAND, ...(holdsGoods ? PLAIN_COUNT : []));
  const available = find(/^(可用|可售|剩余)库存/, AVAILABLE);
  const held = find(/^(锁定|冻结|占用|预占)的?库存/, HELD);
  return {
    // A lone `locked` or `blocked` is more likely a flag.
    held: holdsGoods || onHand || available ? held : undefined,
    available,
    onHand,
    sold: find(/^销量$/, SOLD),
  };
}
