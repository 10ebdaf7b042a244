import type { ForeignKey, Index, Table, TableName } from '../catalog';
import type { Sql } from '../database';
import { identifier } from './sql-text';
import { describeType, type MysqlColumn } from './types';

export interface ColumnDetails extends MysqlColumn {
  default: string | null;
  comment: string | null;
  enumLabels: string[] | null;
  /** Such as `auto_increment`, `VIRTUAL GENERATED` or `on update CURRENT_TIMESTAMP`. */
  extra: string;
}

export interface MysqlTable extends Table {
  /** With its database. */
  sql: string;
  /** `null` for a view. */
  engine: string | null;
  comment: string | null;
  columns: ColumnDetails[];
}

type Name = Pick<TableName, 'schema' | 'name'>;

/** MySQL numbers no tables, so these numbers hold only within this process. */
const oids = new Map<string, number>();

function oidOf(table: Name): number {
  const key = qualified(table);
  if (!oids.has(key)) oids.set(key, oids.size + 1);
  return oids.get(key) ?? 0;
}

function qualified({ schema, name }: Name): string {
  return `${identifier(schema)}.${identifier(name)}`;
}

/** MySQL 8 gives some of the catalog's text as bytes. */
function asText(columns: Record<string, string>): string {
  return Object.entries(columns)
    .map(([alias, column]) => `CAST(${column} AS CHAR) AS ${identifier(alias)}`)
    .join(', ');
}

/** The tables that the user may see, in any database. Those of the URL's own are `visible`. */
export async function listTables(sql: Sql, { views = false } = {}): Promise<TableName[]> {
  const rows = await sql.rows<Name & { current: string }>(
    `SELECT ${asText({ schema: 'table_schema', name: 'table_name', current: 'DATABASE()' })}
     FROM information_schema.tables
     WHERE table_schema NOT IN ('information_schema', 'performance_schema', 'mysql', 'sys')
       AND table_type IN ('BASE TABLE', 'SYSTEM VERSIONED'${views ? `, 'VIEW'` : ''}) ORDER BY 1, 2`,
  );
  return rows.map(({ current, ...table }) => ({
    ...table,
    oid: oidOf(table),
    visible: table.schema === current,
  }));
}

export async function describeTable(sql: Sql, table: TableName): Promise<MysqlTable> {
  const [kind] = await sql.rows<{ engine: string | null; comment: string | null }>(
    `SELECT ${asText({ engine: 'engine', comment: `NULLIF(table_comment, '')` })}
     FROM information_schema.tables WHERE table_schema = $1 AND table_name = $2`,
    table.schema,
    table.name,
  );
  const { engine = null, comment = null } = kind ?? {};
  const columns = await readColumns(sql, table);
  const partitionKey = await readPartitionKey(sql, table, columns);
  return {
    ...table,
    sql: qualified(table),
    engine,
    comment: engine && comment,
    derived: engine === null,
    partitioned: partitionKey.length > 0,
    partitionKey,
    inherited: false,
    rewritten: false,
    columns,
    indexes: await readIndexes(sql, table),
    foreignKeys: await listForeignKeys(sql, table),
  };
}

async function readColumns(sql: Sql, { schema, name }: Name): Promise<ColumnDetails[]> {
  type Row = Pick<ColumnDetails, 'name' | 'declaredType' | 'charset' | 'collation' | 'default' | 'comment'>;
  const rows = await sql.rows<Row & { nullable: string; extra: string }>(
    `SELECT ${asText({
      name: 'column_name',
      declaredType: 'column_type',
      charset: 'character_set_name',
      collation: 'collation_name',
      default: 'column_default',
      comment: `NULLIF(column_comment, '')`,
      nullable: 'is_nullable',
      extra: 'extra',
    })} FROM information_schema.columns WHERE table_schema = $1 AND table_name = $2 ORDER BY ordinal_position`,
    schema,
    name,
  );
  return rows.map((row) => ({
    ...row,
    ...describeType(row.declaredType),
    nullable: row.nullable === 'YES',
    serial: row.extra.includes('auto_increment'),
    // MariaDB gives a default as SQL, and MySQL as the bare value.
    default: row.default === null || row.default === 'NULL' ? null : unquote(row.default),
    enumLabels: row.declaredType.startsWith('enum(')
      ? (row.declaredType.match(STRING)?.map(unquote) ?? [])
      : null,
  }));
}

const STRING = /'(?:''|[^'])*'/g;

function unquote(text: string): string {
  return /^'(.*)'$/s.exec(text)?.[1]?.replace(/''|\\\\/g, (pair) => pair.charAt(0)) ?? text;
}

/** Only those that can find a row by its value, the primary key first. */
async function readIndexes(sql: Sql, { schema, name }: Name): Promise<Index[]> {
  const rows = await sql.rows<{ name: string; column: string | null; nonUnique: string }>(
    `SELECT ${asText({ name: 'index_name', column: 'column_name', nonUnique: 'non_unique' })}
     FROM information_schema.statistics WHERE table_schema = $1 AND table_name = $2 AND index_type = 'BTREE'
       /*!80000 AND is_visible = 'YES' */ /*M!100600 AND ignored = 'NO' */
     ORDER BY index_name <> 'PRIMARY', index_name, seq_in_index`,
    schema,
    name,
  );
  return byName(rows).map(([first, parts]) => ({
    name: first.name,
    columns: parts.map(({ column }) => column),
    primary: first.name === 'PRIMARY',
    unique: first.nonUnique === '0',
    partial: false,
  }));
}

export async function listForeignKeys(sql: Sql, table: Name): Promise<ForeignKey[]> {
  const rows = await sql.rows<Record<'name' | 'column' | 'schema' | 'table' | 'target', string>>(
    `SELECT ${asText({
      name: 'constraint_name',
      column: 'column_name',
      schema: 'referenced_table_schema',
      table: 'referenced_table_name',
      target: 'referenced_column_name',
    })} FROM information_schema.key_column_usage
     WHERE table_schema = $1 AND table_name = $2 AND referenced_table_name IS NOT NULL
     ORDER BY constraint_name, ordinal_position`,
    table.schema,
    table.name,
  );
  return byName(rows).map(([first, parts]) => {
    const target = { schema: first.schema, name: first.table };
    return {
      name: first.name,
      columns: parts.map(({ column }) => column),
      target: { ...target, oid: oidOf(target), columns: parts.map((part) => part.target) },
    };
  });
}

async function readPartitionKey(
  sql: Sql,
  table: Name,
  columns: MysqlColumn[],
): Promise<Table['partitionKey']> {
  const [by] = await sql.rows<{ method: string; key: string }>(
    `SELECT ${asText({ method: 'partition_method', key: 'partition_expression' })} FROM information_schema.partitions
     WHERE table_schema = $1 AND table_name = $2 AND partition_expression IS NOT NULL LIMIT 1`,
    table.schema,
    table.name,
  );
  return columns
    .filter(({ name }) => by?.key.includes(identifier(name)))
    .map(({ name }) => ({ name, byRange: by?.method.startsWith('RANGE') ?? false }));
}

export interface Trigger {
  name: string;
  table: string;
  /** INSERT, UPDATE or DELETE. */
  event: string;
}

/** The triggers of the URL's database. MySQL lists them only to a user who has the TRIGGER grant. */
export function listTriggers(sql: Sql): Promise<Trigger[]> {
  return sql.rows(
    `SELECT ${asText({ name: 'trigger_name', table: 'event_object_table', event: 'event_manipulation' })}
     FROM information_schema.triggers WHERE event_object_schema = DATABASE() ORDER BY 1`,
  );
}

function byName<Row extends { name: string }>(rows: Row[]): [first: Row, all: Row[]][] {
  return rows
    .filter((row, index) => row.name !== rows[index - 1]?.name)
    .map((first) => [first, rows.filter(({ name }) => name === first.name)]);
}
