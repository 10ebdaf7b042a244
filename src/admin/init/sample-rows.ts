import type { Database } from '../../database/database';
import { describeError, isUnavailable } from '../../database/errors';
import { fromColumns, type Link, toColumns } from './links';
import { findRows, readLatest, readNewestAges, readValues, type Row, SAMPLE_ROWS } from './queries';
import type { ShopColumn, ShopTable } from './shop-schema';

/** How many rows a guess is tried on. */
export const TRIED_ROWS = 500;
/** A column with more values than this holds free text, which does not belong in a settings file. */
const MAX_VALUES = 30;

/** What came of following a link from the latest rows, counted in distinct values. */
export interface Trial {
  tried: number;
  found: number;
  /** Those that found several rows. */
  repeated: number;
}

/** Reads a bounded number of rows, so that a large live table is never scanned. */
export class Sampler {
  /** A missing grant or a locked table leaves less evidence, and so more for the user to check. */
  readonly unreadable = new Map<ShopTable, string>();

  constructor(private readonly database: Database) {}

  /** The column's distinct values, the commonest first. */
  async values(table: ShopTable, column: ShopColumn): Promise<string[]> {
    const values = await this.read(table, () => readValues(this.database, table, column, MAX_VALUES + 1));
    return values && values.length <= MAX_VALUES ? values : [];
  }

  async latest(table: ShopTable, columns: ShopColumn[], limit = TRIED_ROWS): Promise<Row[]> {
    return (await this.read(table, () => readLatest(this.database, table, columns, limit))) ?? [];
  }

  /** Those of the latest rows that meet the condition, unless that cannot be told. */
  meeting(table: ShopTable, columns: ShopColumn[], where: string): Promise<Row[] | undefined> {
    return this.read(table, () => readLatest(this.database, table, columns, TRIED_ROWS, where), false);
  }

  async newestAges(table: ShopTable, column: ShopColumn): Promise<{ zone: string; minutes: number }[]> {
    return (await this.read(table, () => readNewestAges(this.database, table, column))) ?? [];
  }

  /** The rows with these keys: the values of `by`, then those of `columns`. */
  find(
    table: ShopTable,
    by: ShopColumn[],
    keys: Row[],
    columns: ShopColumn[] = [],
    condition?: string,
  ): Promise<Row[] | undefined> {
    const possible = distinct(keys).filter((key) => by.every((column, i) => canHold(column, key[i] ?? '')));
    if (possible.length === 0) return Promise.resolve([]);
    const index = indexOn(table, by);
    const where = [index?.where, condition].filter((sql) => typeof sql === 'string');
    const search = { by, keys: possible, columns: [...by, ...columns], where, latestOnly: !index };
    return this.read(table, () => findRows(this.database, table, search), where.length === 0);
  }

  /** Nothing where the rows cannot tell. */
  async follow(link: Link, condition?: string): Promise<Trial | undefined> {
    const keys = distinct(await this.latest(link.from, fromColumns(link)));
    const by = toColumns(link);
    const rows = await this.find(link.to, by, keys, [], condition);
    if (keys.length === 0 || !rows) return undefined;
    const counts = new Map<string, number>();
    for (const row of rows) counts.set(keyOf(row), (counts.get(keyOf(row)) ?? 0) + 1);
    if (counts.size < keys.length) {
      // A miss says nothing if the table is empty, or if only a part of it was searched.
      const { length } = await this.latest(link.to, by, indexOn(link.to, by) ? 1 : SAMPLE_ROWS);
      if (length === 0 || length === SAMPLE_ROWS) return undefined;
    }
    const repeated = [...counts.values()].filter((count) => count > 1).length;
    return { tried: keys.length, found: counts.size, repeated };
  }

  /** A query with a condition may fail for the condition's sake, which is no reason to give up on the table. */
  private async read<T>(table: ShopTable, query: () => Promise<T>, plain = true): Promise<T | undefined> {
    if (this.unreadable.has(table)) return undefined;
    try {
      return await query();
    } catch (error) {
      if (isUnavailable(error)) throw error;
      if (plain) this.unreadable.set(table, describeError(error));
      return undefined;
    }
  }
}

/** Whether the rows speak against a link. Some misses are usual, as products get deleted. */
export function isRefuted(trial: Trial | undefined): boolean {
  return trial !== undefined && trial.found * 2 < trial.tried;
}

export function describeTrial(trial: Trial | undefined): string {
  return trial
    ? `Of ${trial.tried} values in the latest rows, ${trial.found} were found there.`
    : 'No rows could confirm it.';
}

export function keyOf(row: Row): string {
  return JSON.stringify(row);
}

function distinct(rows: Row[]): string[][] {
  const whole = rows.filter((row): row is string[] => !row.includes(null));
  return [...new Map(whole.map((row) => [keyOf(row), row])).values()];
}

function canHold({ kind, allowed }: ShopColumn, value: string): boolean {
  if (kind === 'number') return /^-?\d{1,19}(\.\d+)?$/.test(value);
  if (kind === 'uuid') return /^[\da-f]{8}(-?[\da-f]{4}){4}[\da-f]{8}$/i.test(value);
  return allowed.length === 0 || allowed.includes(value);
}

/** A partial index serves only if it is the key of the live rows. */
function indexOn({ indexes }: ShopTable, by: ShopColumn[]) {
  const serving = indexes.filter(({ columns }) =>
    columns.slice(0, by.length).every((name) => by.some((column) => column.name === name)),
  );
  return serving.find(({ where }) => !where) ?? serving.find(({ unique }) => unique);
}
