import type { Sql } from '../../database/database';
import { arrayValue, identifier } from '../../database/sql-text';
import { linesSql } from '../../firing/read-lines';
import { unindexed } from '../../database/rule/conditions';
import type { RowId } from '../../database/rule/row-id';
import type { BoundTable, Release, Rule } from '../../database/rule/rule';

const SAMPLE_ROWS = 1000;
const SAMPLE_ORDERS = 200;

/** The lines of some orders that name one stock row. The quantities are text, so that decimals stay exact. */
export interface StockSample {
  key: (string | null)[];
  orders: string[];
  /** An order that has several of them. */
  repeatedIn: string | null;
  quantity: string;
  /** A quantity with more digits than the counters keep. */
  fraction: string | null;
  /** Stock rows with that key, and those of them that meet `stockWhere`. */
  existing: number;
  matching: number;
  /** The count to subtract from, where it is less than the quantity. */
  short: string | null;
  /** The count to add to, where it is below zero. */
  negative: string | null;
}

/** The table's last rows by its primary key, which for most keys are the newest, as an item of FROM. */
export function recentRows({ table, id }: Pick<Rule, 'table' | 'id'>, columns: string): string {
  const primary = table.indexes.find((index) => index.primary)?.columns;
  const key =
    primary?.map((name) => identifier(name ?? '')) ?? id.columns.map(({ name }) => identifier(name));
  const order = key.map((name) => `${table.sql}.${name} DESC`).join(', ');
  return `(SELECT ${columns} FROM ${table.sql} ORDER BY ${order} LIMIT ${SAMPLE_ROWS}) recent`;
}

/** Recent rows that meet the condition. With an index for the sweep they are found however few there are. */
export async function readRecentIds(
  tx: Sql,
  rule: Rule,
  condition: string,
  indexed: boolean,
): Promise<string[]> {
  const { id, table, deadline } = rule;
  const rows = await tx.rows<{ id: string }>(
    indexed
      ? `SELECT ${id.textSql} AS id FROM ${table.sql} WHERE ${condition} AND ${deadline.column.sql} IS NOT NULL
         ORDER BY ${deadline.column.sql} DESC LIMIT ${SAMPLE_ORDERS}`
      : `SELECT id FROM ${recentRows(rule, `${id.textSql} AS id, ${unindexed(condition)} AS meets`)}
         WHERE meets AND id IS NOT NULL LIMIT ${SAMPLE_ORDERS}`,
  );
  return rows.map((row) => row.id);
}

export function readStockSamples(tx: Sql, release: Release, ids: string[]): Promise<StockSample[]> {
  const { stock, key, stockWhere = 'true', subtract, add, scale } = release;
  const names = key.map((_, index) => `k${index}`);
  const same = key.map(({ stockColumn, equals, nullMatches }, index) => {
    return `stock.${stockColumn} ${nullMatches ? 'IS NOT DISTINCT FROM' : equals} ot_total.k${index}`;
  });
  const least = (counter?: string): string =>
    counter ? `min(stock.${counter}) FILTER (WHERE ${stockWhere})` : 'NULL::numeric';
  const fraction = scale === undefined ? 'false' : `quantity::numeric <> round(quantity::numeric, ${scale})`;
  return tx.rows(
    `SELECT json_build_array(${names.map((name) => `${name}::text`).join(', ')}) AS key, orders, "repeatedIn",
            quantity::text, fraction::text, existing, matching,
            CASE WHEN reserved < quantity THEN reserved::text END AS short,
            CASE WHEN available < 0 THEN available::text END AS negative
     FROM (SELECT ${names.join(', ')}, json_agg(id) AS orders, min(id) FILTER (WHERE lines > 1) AS "repeatedIn",
                  sum(quantity) AS quantity, min(fraction) AS fraction
           FROM (SELECT id, ${names.join(', ')}, count(*) AS lines, sum(quantity) AS quantity,
                        min(quantity) FILTER (WHERE ${fraction}) AS fraction
                 FROM (${linesSql(release, '$1')}) ot_line GROUP BY id, ${names.join(', ')}) ot_order
           GROUP BY ${names.join(', ')}) ot_total,
     LATERAL (SELECT count(*)::int AS existing, count(*) FILTER (WHERE ${stockWhere})::int AS matching,
                     ${least(subtract)} AS reserved, ${least(add)} AS available
              FROM ${stock.sql} stock WHERE ${same.join(' AND ')}) ot_stock
     ORDER BY ${names.join(', ')}`,
    arrayValue(ids),
  );
}

/** What the join's columns hold in some lines: the first stored, and the highest where an index gives them. */
export async function readLineKeys(
  tx: Sql,
  { lines, from, join, where = 'true' }: Release,
): Promise<string[][]> {
  const present = join.map(({ line }) => `${line.sql} IS NOT NULL`).join(' AND ');
  const select = `SELECT ARRAY[${join.map(({ line }) => `${line.sql}::text`).join(', ')}] AS key
                  FROM ${from} WHERE ${present} AND ${where}`;
  const leading = join.find(({ line }) =>
    lines.indexes.some(({ columns, partial }) => !partial && columns[0] === line.name),
  );
  const orders = leading ? ['ASC', 'DESC'].map((way) => `ORDER BY ${leading.line.sql} ${way}`) : [''];
  const parts = orders.map((order) => `(${select} ${order} LIMIT ${SAMPLE_ROWS / 2})`);
  const rows = await tx.rows<{ key: string[] }>(
    `SELECT DISTINCT key FROM (${parts.join(' UNION ALL ')}) sample`,
  );
  return rows.map(({ key }) => key);
}

/** For those of the values that the columns hold, the id of the row that holds it. */
export async function findByColumns(
  tx: Sql,
  { table, id }: { table: BoundTable; id: RowId },
  columns: RowId,
  values: string[],
): Promise<Map<string, string>> {
  const rows = await tx.rows<{ value: string; id: string }>(
    `SELECT ${columns.textSql} AS value, ${id.textSql} AS id FROM ${table.sql} WHERE ${columns.among('$1')}`,
    arrayValue(values),
  );
  return new Map(rows.map((row) => [columns.normalize(row.value) ?? row.value, row.id]));
}

export async function mayRead(tx: Sql, table: BoundTable, column: string): Promise<boolean> {
  const text = `SELECT has_column_privilege($1::int8::oid, $2::text, 'SELECT') AS may`;
  return (await tx.rows<{ may: boolean }>(text, table.oid, column))[0]?.may ?? false;
}
