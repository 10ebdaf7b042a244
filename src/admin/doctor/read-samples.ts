import type { Sql } from '../../database/database';
import { unindexed } from '../../database/rule/conditions';
import type { RowId } from '../../database/rule/row-id';
import type { BoundTable, Release, Rule } from '../../database/rule/rule';

const SAMPLE_ROWS = 1000;
const SAMPLE_ORDERS = 200;

/** The table's last rows by its primary key, which for most keys are the newest, as an item of FROM. */
export function recentRows({ table, id, dialect }: Rule, columns: string): string {
  const primary = table.indexes.find((index) => index.primary)?.columns;
  const key =
    primary?.map((name) => dialect.identifier(name ?? '')) ??
    id.columns.map(({ name }) => dialect.identifier(name));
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

/** What the join's columns hold in some lines: the first stored, and the highest where an index gives them. */
export async function readLineKeys(
  tx: Sql,
  { lines, from, join, where = 'true' }: Release,
): Promise<string[][]> {
  const present = join.map(({ line }) => `${line.sql} IS NOT NULL`).join(' AND ');
  const { catalog, dialect } = tx.backend;
  const texts = join.map(({ line }) =>
    catalog.canBeId(line) ? catalog.rowId(lines, [line], false).textSql : dialect.text(line.sql),
  );
  const select = `SELECT ${texts.map((text, index) => `${text} AS ot_${index}`).join(', ')}
                  FROM ${from} WHERE ${present} AND ${where}`;
  const leading = join.find(({ line }) =>
    lines.indexes.some(({ columns, partial }) => !partial && columns[0] === line.name),
  );
  const orders = leading ? ['ASC', 'DESC'].map((way) => `ORDER BY ${leading.line.sql} ${way}`) : [''];
  const parts = orders.map((order) => `(${select} ${order} LIMIT ${SAMPLE_ROWS / 2})`);
  const rows = await tx.rows<Record<string, string>>(
    `SELECT DISTINCT * FROM (${parts.join(' UNION ALL ')}) sample`,
  );
  return rows.map((row) => texts.map((_, index) => row[`ot_${index}`] ?? ''));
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
    columns.list(values),
  );
  return new Map(rows.map((row) => [columns.normalize(row.value) ?? row.value, row.id]));
}
