import type { Sql } from './database';

export interface Column {
  name: string;
  /** The type under any domain, without a length, so that a cast to it cuts nothing. */
  type: string;
  nullable: boolean;
}

export interface Index {
  name: string;
  /** `null` stands for an expression. */
  columns: (string | null)[];
  unique: boolean;
  partial: boolean;
}

export interface TableName {
  oid: number;
  schema: string;
  name: string;
  /** On the search path, so its name needs no schema. */
  visible: boolean;
}

export interface Table extends TableName {
  partitioned: boolean;
  /** `CREATE RULE` rewrites the statements on it. */
  rewritten: boolean;
  columns: Column[];
  indexes: Index[];
}

/**
 * The search path without our own schema. A role named order_timeout has that first on its path, and a rule's
 * `orders` or `payments` would then mean the bundled shop's.
 */
export const SHOP_SCHEMAS = `array_remove(current_schemas(false), 'order_timeout')`;

export function listTables(sql: Sql): Promise<TableName[]> {
  return sql.rows(
    `SELECT c.oid::int8::float8 AS oid, n.nspname::text AS schema, c.relname::text AS name,
            coalesce(array_position(${SHOP_SCHEMAS}, n.nspname)
                     = min(array_position(${SHOP_SCHEMAS}, n.nspname)) OVER (PARTITION BY c.relname), false) AS visible
     FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
     WHERE c.relkind IN ('r', 'p') AND n.nspname NOT IN ('pg_catalog', 'information_schema')
     ORDER BY 2, 3`,
  );
}

export async function describeTable(sql: Sql, table: TableName): Promise<Table> {
  const columns = await sql.rows<Column>(
    `SELECT a.attname::text AS name, NOT a.attnotnull AS nullable,
            format_type(CASE WHEN t.typtype = 'd' THEN t.typbasetype ELSE t.oid END, -1) AS type
     FROM pg_attribute a JOIN pg_type t ON t.oid = a.atttypid
     WHERE a.attrelid = $1::int8::oid AND a.attnum > 0 AND NOT a.attisdropped ORDER BY a.attnum`,
    table.oid,
  );
  const indexes = await sql.rows<Index>(
    `SELECT c.relname::text AS name, i.indisunique AS unique, i.indpred IS NOT NULL AS partial,
            (SELECT json_agg(a.attname ORDER BY k.position)
             FROM unnest(i.indkey::int2[]) WITH ORDINALITY k(attnum, position)
             LEFT JOIN pg_attribute a ON a.attrelid = i.indrelid AND a.attnum = k.attnum
             WHERE k.position <= i.indnkeyatts) AS columns
     FROM pg_index i JOIN pg_class c ON c.oid = i.indexrelid
     WHERE i.indrelid = $1::int8::oid AND i.indisvalid ORDER BY i.indisprimary DESC, c.relname`,
    table.oid,
  );
  const [kind] = await sql.rows<Pick<Table, 'partitioned' | 'rewritten'>>(
    `SELECT relkind = 'p' AS partitioned, relhasrules AS rewritten FROM pg_class WHERE oid = $1::int8::oid`,
    table.oid,
  );
  return { ...table, partitioned: false, rewritten: false, ...kind, columns, indexes };
}

/** The unique index that makes these columns name one row at most. */
export function uniqueIndexWithin(table: Table, columns: string[]): Index | undefined {
  return table.indexes.find(
    (index) =>
      index.unique &&
      !index.partial &&
      index.columns.every((name) => name !== null && columns.includes(name)),
  );
}
