import { typeLabel, uniqueIndexWithin } from '../database/catalog';
import type { Sql } from '../database/database';
import type { Binding } from './binding';
import { FatalFinding } from './finding';
import { resolveColumn } from './resolve-names';
import type { RowId } from '../database/rule/row-id';
import { tableLabel, type BoundColumn, type BoundTable } from '../database/rule/rule';

const SAMPLE_ROWS = 10_000;

export async function bindId({ db, table, definition }: Binding, subject: string): Promise<RowId> {
  const columns = [definition.id].flat().map((typed) => idColumn(db, table, subject, typed));
  const names = columns.map(({ name }) => name);
  if (new Set(names).size < names.length)
    throw new FatalFinding(subject, 'it names a column twice.', 'Name each column of the key once.');
  const indexed = uniqueIndexWithin(table, names) !== undefined;
  const id = db.backend.catalog.rowId(table, columns, indexed && !table.inherited);
  if (indexed) return id;

  const rest = restOfKey(table, names);
  // A partitioned table's unique index must include the partition key, so no index can prove an id unique.
  if (table.partitioned && (rest.length === 0 || (await seemsUnique(db, table, id, rest)))) return id;
  throw new FatalFinding(
    subject,
    `${tableLabel(table)}.${id.name} has no unique index, so one id could name several rows.`,
    rest.length > 0
      ? `Name the whole key: "id: [${[...rest, ...names].join(', ')}]".`
      : 'Name the primary key, or another column with a unique index.',
  );
}

function idColumn(sql: Sql, table: BoundTable, subject: string, typed: string): BoundColumn {
  const column = resolveColumn(table, subject, typed);
  if (sql.backend.catalog.canBeId(column)) return column;
  throw new FatalFinding(
    subject,
    `${tableLabel(table)}.${column.name} is ${typeLabel(column)}.`,
    'Name a text, integer, bigint or uuid column.',
  );
}

/** The columns, such as a tenant, within which these ones are unique. A time is none: nobody numbers orders by the instant. */
function restOfKey({ indexes, partitionKey, columns }: BoundTable, names: string[]): string[] {
  const key =
    indexes.find(
      (index) => index.unique && !index.partial && names.every((name) => index.columns.includes(name)),
    )?.columns ?? partitionKey.map(({ name }) => name);
  return [...new Set(key)]
    .flatMap((name) => columns.find((column) => column.name === name) ?? [])
    .filter(({ name, type }) => !names.includes(name) && !/^(date|timestamp)/.test(type))
    .map(({ name }) => name);
}

/** The ids come from one generator, or the partitions are ranges such as months, and no id is seen twice. */
async function seemsUnique(sql: Sql, table: BoundTable, id: RowId, rest: string[]): Promise<boolean> {
  const generated = id.columns.some(({ serial, type }) => serial || type === 'uuid');
  const ranges = rest.every((name) => table.partitionKey.some((part) => part.name === name && part.byRange));
  return (generated || ranges) && !(await sampleHasTwins(sql, table, id));
}

async function sampleHasTwins(sql: Sql, table: BoundTable, id: RowId): Promise<boolean> {
  const key = id.columns.map((column) => column.sql).join(', ');
  const names = id.columns.map(({ name }) => table.dialect.identifier(name)).join(', ');
  const twins = await sql.rows(
    `SELECT 1 FROM ${table.sql} WHERE ${id.sql} IN (
       SELECT ${names} FROM (SELECT ${key} FROM ${table.sql} LIMIT ${SAMPLE_ROWS}) ot_sample)
     GROUP BY ${key} HAVING count(*) > 1 LIMIT 1`,
  );
  return twins.length > 0;
}
