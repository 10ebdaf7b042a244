import { endsWithNoun, type Meaning, meaningOf, nounOf, snakeCase } from './names';
import { columnsNamed, primaryKey, type ShopColumn, type ShopTable } from './shop-schema';

export type Pair = [from: ShopColumn, to: ShopColumn];

/** A way from the rows of one table to those of another. */
export interface Link {
  from: ShopTable;
  to: ShopTable;
  pairs: Pair[];
  /** Foreign keys vouch for it. */
  declared: boolean;
}

export const fromColumns = ({ pairs }: Link): ShopColumn[] => pairs.map(([column]) => column);
export const toColumns = ({ pairs }: Link): ShopColumn[] => pairs.map(([, column]) => column);

export function foreignKeys(from: ShopTable, to: ShopTable): Link[] {
  return from.foreignKeys
    .filter(({ schema, table }) => schema === to.schema && table === to.name)
    .map(({ columns, targets }) => {
      const keys = columnsNamed(to, targets);
      const pairs = columnsNamed(from, columns).flatMap((column, i): Pair[] =>
        keys[i] ? [[column, keys[i]]] : [],
      );
      return { from, to, pairs, declared: true };
    });
}

/** By a foreign key or, as many schemas have none, by the names of the columns. */
export function linkTo(from: ShopTable, to: ShopTable): Link | undefined {
  const [declared] = foreignKeys(from, to);
  if (declared || from === to) return declared;
  const key = primaryKey(to);
  const link = pairKey(from, to, key);
  // A key such as (order_id, sku) says nothing of the table, and would be matched by all its siblings.
  const isOwn = key.some((column) => endsWithNoun(nounOf(to), meaningOf(to, column).noun));
  return isOwn && link.pairs.length === key.length ? link : undefined;
}

/** Pairs as many columns of `key` as it can with the column of `from` that holds the same thing. */
export function pairKey(from: ShopTable, to: ShopTable, key: ShopColumn[], columns = from.columns): Link {
  const best = key.flatMap((part) =>
    columns
      .map((column) => ({ pair: [column, part] as Pair, fit: fitOf(from, column, to, part) }))
      .filter(({ fit }) => fit > Fit.None)
      .sort((a, b) => b.fit - a.fit)
      .slice(0, 1),
  );
  return {
    from,
    to,
    pairs: best.map(({ pair }) => pair),
    declared: best.every(({ fit }) => fit === Fit.Declared),
  };
}

export function namesake(table: ShopTable, column: ShopColumn): ShopColumn | undefined {
  return table.columns.find(({ name }) => snakeCase(name) === snakeCase(column.name));
}

/** The join condition, with each side under the given name. */
export function joinSql({ pairs }: Link, from: string, to: string): string {
  return pairs.map(([a, b]) => `${from}.${a.sql} = ${to}.${b.sql}`).join(' AND ');
}

const Fit = { None: 0, LastWord: 1, Ending: 2, Name: 3, Declared: 4 };

function fitOf(from: ShopTable, column: ShopColumn, to: ShopTable, key: ShopColumn): number {
  const [source, keySource] = [originOf(from, column), originOf(to, key)];
  const itself = { schema: to.schema, name: to.name, column: key.name };
  if (source && [itself, keySource].some((origin) => JSON.stringify(origin) === JSON.stringify(source))) {
    return Fit.Declared;
  }
  const [mine, theirs] = [meaningOf(from, column), meaningOf(to, key)];
  const isElsewhere = source !== undefined && (keySource !== undefined || theirs.own);
  if (isElsewhere || mine.own || column.kind !== key.kind || !sameForm(mine, theirs)) return Fit.None;
  // A table called sku_stock has a row for each SKU, so sku_id may be its id, unless it has a sku_id too.
  const goods = theirs.noun.replace(/_(stock|inventory)$/, '');
  const refersToGoods = to.columns
    .map((other) => meaningOf(to, other))
    .some(({ noun, by, own }) => !own && by === 'id' && endsWithNoun(goods, noun));
  const nouns = refersToGoods ? [theirs.noun] : [theirs.noun, goods];
  if (nouns.includes(mine.noun)) return Fit.Name;
  if (nouns.some((noun) => endsWithNoun(noun, mine.noun) || mine.noun.endsWith(`_${noun}`)))
    return Fit.Ending;
  const lastWord = /_(sku|variant)$/.exec(mine.noun)?.[0];
  return lastWord && nouns.some((noun) => noun.endsWith(lastWord)) ? Fit.LastWord : Fit.None;
}

/** An id is not a code, though `sku` may be either `sku_code` or `sku_id`. */
function sameForm(mine: Meaning, theirs: Meaning): boolean {
  return !mine.by || !theirs.by || (mine.by === 'id') === (theirs.by === 'id');
}

function originOf({ foreignKeys: keys }: ShopTable, { name }: ShopColumn) {
  const key = keys.find(({ columns }) => columns.includes(name));
  return key && { schema: key.schema, name: key.table, column: key.targets[key.columns.indexOf(name)] };
}
