import { identifier } from '../../database/sql-text';
import type { ShopColumn, ShopTable } from './shop-schema';

/** `createdAt`, `CREATED_AT` and `created at` all become `created_at`. */
export function snakeCase(name: string): string {
  return name
    .replace(/([a-z\d])([A-Z])/g, '$1_$2')
    .toLowerCase()
    .replace(/[\s_-]+/g, '_');
}

/** The items whose name fits the earliest pattern that any fits. */
export function bestNamed<Item extends { name: string }>(items: Item[], ...patterns: RegExp[]): Item[] {
  const fits = patterns.map((pattern) => items.filter(({ name }) => pattern.test(snakeCase(name))));
  return fits.find((found) => found.length > 0) ?? [];
}

/** Narrows the items by each test in turn, unless it would leave none. */
export function prefer<T>(items: T[], ...tests: ((item: T) => boolean)[]): T[] {
  return tests.reduce((left, test) => (left.length > 1 && left.some(test) ? left.filter(test) : left), items);
}

/** A name as the settings file takes it. */
export function settingName(name: string): string {
  return /^\w+$/.test(name) ? name : identifier(name);
}

export function tableName({ schema, name, visible }: ShopTable): string {
  return visible ? settingName(name) : `${settingName(schema)}.${settingName(name)}`;
}

export function listNames(items: (ShopTable | ShopColumn)[]): string {
  return items.map((item) => ('schema' in item ? tableName(item) : settingName(item.name))).join(', ');
}

/** What one row of the table is: `shop_orders` and `shop_order_info` both give `shop_order`. */
export function nounOf({ name }: { name: string }): string {
  return snakeCase(name)
    .replace(/_(info|main|master|headers?|table|entity)$/, '')
    .split('_')
    .map(singular)
    .join('_');
}

function singular(word: string): string {
  return word.replace(/ies$/, 'y').replace(/(ss|x|ch|tus)es$|(?<!stat)([^s])s$/, '$1$2');
}

/** What a column identifies, going by its name: `variant_id` and `id_variant` identify a variant by its id. */
export interface Meaning {
  noun: string;
  by?: string;
  /** It identifies its own row, as a bare `id` or `uuid` does. */
  own: boolean;
}

const IDENTIFIER = /^(?:(.+)_)?(id|uuid|guid|no|sn|number|code|ref|reference)$/;

export function meaningOf(table: ShopTable, column: ShopColumn): Meaning {
  const ownNoun = nounOf(table);
  // Some schemas begin every column with the table's name, as in stock_product_id.
  const name = snakeCase(column.name).replace(/^id_(.+)/, '$1_id');
  const local = name.startsWith(`${ownNoun}_`) ? name.slice(ownNoun.length + 1) : name;
  const [, noun, by]: (string | undefined)[] = IDENTIFIER.exec(local) ?? [undefined, local];
  if (noun === undefined) return { noun: ownNoun, by, own: true };
  return { noun: nounOf({ name: noun }), by, own: false };
}

/** `product_variant` and `shop_productvariant` both end with `variant`. */
export function endsWithNoun(longer: string, noun: string): boolean {
  return longer.replaceAll('_', '').endsWith(noun.replaceAll('_', ''));
}
