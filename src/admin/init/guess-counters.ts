import { type Entry, sentences } from './draft';
import type { Stock } from './find-stock';
import { fromColumns, type Link, toColumns } from './links';
import { listNames, settingName, snakeCase } from './names';
import { keyOf, type Sampler } from './sample-rows';
import type { ShopColumn } from './shop-schema';

/** With fewer stock rows than this, a count of zero may be chance. */
const ENOUGH_ROWS = 3;

/** How to find the lines of unpaid orders. */
export interface Unpaid {
  toOrder: Link;
  when: string;
}

export async function guessCounters(sampler: Sampler, stock: Stock, unpaid?: Unpaid): Promise<Entry[]> {
  const { held, available, onHand, sold } = stock.counters;
  const entry = (key: string, column: ShopColumn, change: string, ...more: (string | undefined)[]): Entry => {
    const name = settingName(column.name);
    const condition = `Right only if placing an order, not paying for it, ${change} ${name}.`;
    return { key, value: name, advice: sentences(condition, ...more, describeCopies(stock, column)) };
  };
  const entries: Entry[] = [];
  if (held) {
    const counts = unpaid ? await readHeldCounts(sampler, stock, held, unpaid) : [];
    const empty = counts.filter((count) => count <= 0).length;
    const evidence =
      counts.length > 0
        ? `It is above zero in ${counts.length - empty} of ${counts.length} stock rows that unpaid orders name.`
        : undefined;
    const shelf =
      onHand && !available
        ? `If placing an order also lowers ${settingName(onHand.name)}, name that under "add".`
        : undefined;
    const guess = entry('subtract', held, 'raises', evidence, shelf);
    entries.push(empty >= ENOUGH_ROWS && empty === counts.length ? { ...guess, value: undefined } : guess);
  }
  // Beside a held count, a plain "stock" is usually what is on the shelf, which placing an order leaves alone.
  const lowered = held ? available : (available ?? onHand);
  if (lowered) {
    const sales =
      sold && !held ? `If it also raises ${settingName(sold.name)}, name that under "subtract".` : undefined;
    entries.push(entry('add', lowered, 'lowers', sales));
  }
  return entries;
}

/** The held count of each stock row that the latest lines of unpaid orders name. */
async function readHeldCounts(sampler: Sampler, stock: Stock, held: ShopColumn, { toOrder, when }: Unpaid) {
  if (stock.link.from !== toOrder.from || stock.fromOrder.length > 0) return [];
  const width = toOrder.pairs.length;
  const lines = await sampler.latest(toOrder.from, [...fromColumns(toOrder), ...fromColumns(stock.link)]);
  const orderKeys = lines.map((line) => line.slice(0, width));
  const open = new Set((await sampler.find(toOrder.to, toColumns(toOrder), orderKeys, [], when))?.map(keyOf));
  const keys = lines.filter((line) => open.has(keyOf(line.slice(0, width)))).map((line) => line.slice(width));
  const rows = await sampler.find(
    stock.table,
    toColumns(stock.link),
    keys,
    [held],
    stock.keyWhere ?? undefined,
  );
  return (rows ?? []).map((row) => Number(row.at(-1)));
}

/** Some shops keep a count twice, as a number and as JSON. */
function describeCopies({ table }: Stock, counter: ShopColumn): string | undefined {
  const copies = table.columns.filter(
    ({ name, kind }) => kind === 'other' && snakeCase(name).includes(snakeCase(counter.name)),
  );
  return copies.length > 0
    ? `If ${listNames(copies)} is a copy of it, keep that in step with "set".`
    : undefined;
}
