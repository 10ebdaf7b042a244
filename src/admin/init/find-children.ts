import { foreignKeys, type Link, namesake, type Pair } from './links';
import { endsWithNoun, type Meaning, meaningOf, nounOf, prefer, snakeCase } from './names';
import { isRefuted, type Sampler, type Trial } from './sample-rows';
import { primaryKey, type ShopColumn, type ShopTable, uniqueKeys } from './shop-schema';

export interface OrderLink extends Link {
  /** The names suggest it. Otherwise only the rows can. */
  named: boolean;
  /** The rest of the order's key, which this table lacks. */
  missing: ShopColumn[];
  /** A unique index makes the link lead to one order at most. */
  unique: boolean;
  trial?: Trial;
}

/** A table whose rows each belong to one order, with every way in which they might. */
export interface Child {
  name: string;
  table: ShopTable;
  links: OrderLink[];
}

export function findChildren(tables: ShopTable[], orders: ShopTable): Child[] {
  const rivals = tables.filter((table) => table !== orders && /(^|_)order$/.test(nounOf(table)));
  return tables.flatMap((table) => {
    if (table === orders) return [];
    const declared = foreignKeys(table, orders).map((link) => ({
      ...link,
      named: true,
      missing: [],
      unique: true,
    }));
    // The order_id of purchase_order_items is that of purchase_orders.
    const isRivals = rivals.some((rival) => closeness(table, rival) > closeness(table, orders));
    const links = declared.length > 0 || isRivals ? declared : linksByName(table, orders);
    return links.length > 0 ? { name: table.name, table, links } : [];
  });
}

function closeness(table: ShopTable, orders: ShopTable): number {
  const shared = nounOf(table).startsWith(nounOf(orders)) ? nounOf(orders).length : 0;
  return shared && shared + Number(table.schema === orders.schema);
}

/** The links that the rows bear out. More than one means that nothing tells them apart. */
export async function settleLinks(sampler: Sampler, { table, links }: Child): Promise<OrderLink[]> {
  if (links.some(({ declared }) => declared)) {
    const plain = links.filter(({ pairs }) =>
      pairs.some(([column]) => meaningOf(table, column).noun === 'order'),
    );
    return plain.length > 0 ? plain : links;
  }
  const tried: OrderLink[] = [];
  for (const link of links) tried.push({ ...link, trial: await sampler.follow(link) });
  const share = ({ trial }: OrderLink): number => (trial ? trial.found / trial.tried : 0);
  const possible = tried.filter(({ named, trial }) => (trial ? !isRefuted(trial) : named));
  const best = Math.max(...possible.map(share));
  const left = prefer(
    possible.filter((link) => share(link) >= 0.9 * best),
    ({ pairs }) => pairs.every(([column, target]) => column.kind === target.kind),
    ({ named }) => named,
  );
  // Where lines hold both the order's id and its number, either will do.
  const [first] = prefer(left, ({ unique }) => unique);
  return left.filter(({ pairs }) => pairs.at(-1)?.[0] === first?.pairs.at(-1)?.[0]);
}

function linksByName(table: ShopTable, orders: ShopTable): OrderLink[] {
  const keys = uniqueKeys(orders).filter(({ where }) => where === null);
  const isOrders = ({ noun, by }: Meaning) =>
    !!by && (noun === 'order' || endsWithNoun(nounOf(orders), noun));
  const targets = orders.columns.filter(
    (column) => isOrders(meaningOf(orders, column)) || keys.some(({ columns }) => columns.at(-1) === column),
  );
  const holders = table.columns.filter(
    (column) =>
      !table.foreignKeys.some(({ columns }) => columns.includes(column.name)) &&
      (snakeCase(column.name) === 'oid' ||
        (isOrders(meaningOf(table, column)) && !meaningOf(table, column).own)),
  );
  return holders.flatMap((column) =>
    targets.map((target): OrderLink => {
      const key = keys.find(({ columns }) => columns.includes(target));
      const rest = key?.columns.filter((part) => part !== target) ?? [];
      const scope = rest.flatMap((part): Pair[] => {
        const held = namesake(table, part);
        return held && held !== column ? [[held, part]] : [];
      });
      return {
        from: table,
        to: orders,
        pairs: [...scope, [column, target]],
        declared: false,
        named: isNamedFor(table, column, orders, target),
        missing: rest.filter((part) => !scope.some(([, paired]) => paired === part)),
        unique: key !== undefined,
      };
    }),
  );
}

function isNamedFor(table: ShopTable, column: ShopColumn, orders: ShopTable, target: ShopColumn): boolean {
  const { by = 'id' } = meaningOf(table, column);
  const form = primaryKey(orders).at(-1) === target && by === 'id' ? 'id' : meaningOf(orders, target).by;
  return form === by;
}
