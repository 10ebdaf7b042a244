import { identifier } from '../../database/sql-text';
import type { ShopTable } from './read-schema';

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

/** A name as the settings file takes it. */
export function settingName(name: string): string {
  return /^\w+$/.test(name) ? name : identifier(name);
}

export function tableName({ schema, name, visible }: ShopTable): string {
  return visible ? settingName(name) : `${settingName(schema)}.${settingName(name)}`;
}
