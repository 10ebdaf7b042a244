import type { Database } from '../../database/database';
import { isUnavailable } from '../../database/errors';
import type { ShopColumn, ShopTable } from './read-schema';

const SAMPLE_ROWS = 20_000;
/** A column with more values than this holds free text, which does not belong in a settings file. */
const MAX_VALUES = 30;

/** Reads a bounded number of a table's latest rows, so that a large live table is never scanned. */
export class Sampler {
  constructor(private readonly database: Database) {}

  /** The column's distinct values, the commonest first. */
  async values(table: ShopTable, column: ShopColumn): Promise<string[]> {
    const rows = await this.read<{ value: string }>(
      `SELECT value::text FROM ${latest(table, column)} WHERE value IS NOT NULL
       GROUP BY 1 ORDER BY count(*) DESC, 1 LIMIT ${MAX_VALUES + 1}`,
    );
    return rows.length > MAX_VALUES ? [] : rows.map(({ value }) => value);
  }

  async largest(table: ShopTable, column: ShopColumn): Promise<number | undefined> {
    const [row] = await this.read<{ value: number | null }>(
      `SELECT max(value)::float8 AS value FROM ${latest(table, column)}`,
    );
    return row?.value ?? undefined;
  }

  /** How many minutes ago the newest zoneless value was, if read in UTC and if read in the database's zone. */
  async newestAges(table: ShopTable, column: ShopColumn): Promise<{ zone: string; minutes: number }[]> {
    return this.read(
      `SELECT zone, (extract(epoch FROM now() - (newest AT TIME ZONE zone)) / 60)::float8 AS minutes
       FROM (SELECT max(value) AS newest FROM ${latest(table, column)} WHERE isfinite(value)) latest,
            (VALUES (1, 'UTC'), (2, current_setting('timezone'))) zones (position, zone)
       WHERE newest IS NOT NULL ORDER BY position`,
    );
  }

  private async read<Row>(text: string): Promise<Row[]> {
    try {
      return await this.database.transaction((tx) => tx.rows<Row>(text), { readOnly: true, zone: null });
    } catch (error) {
      if (isUnavailable(error)) throw error;
      // A missing grant or a locked table leaves less evidence, and so more for the user to fill in.
      return [];
    }
  }
}

function latest({ schemaSql, nameSql, columns, indexes }: ShopTable, column: ShopColumn): string {
  const [keyName] = indexes.find(({ unique, partial }) => unique && !partial)?.columns ?? [];
  const key = columns.find(({ name }) => name === keyName);
  const order = key ? `ORDER BY source.${key.sql} DESC` : '';
  return `(SELECT ${column.sql} AS value FROM ${schemaSql}.${nameSql} source ${order} LIMIT ${SAMPLE_ROWS}) sample`;
}
