import type { Column, ForeignKey, Index, Table, TableName } from '../catalog';
import type { Sql } from '../database';
import { arrayValue, identifier } from '../sql-text';
import { shopSchemas } from './search-path';

export function listTables(sql: Sql, { views = false } = {}): Promise<TableName[]> {
  return sql.rows(
    `SELECT c.oid::int8::float8 AS oid, n.nspname::text AS schema, c.relname::text AS name,
            coalesce(array_position(shop.path, n.nspname)
                     = min(array_position(shop.path, n.nspname)) OVER (PARTITION BY c.relname), false) AS visible
     FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace, (SELECT ${shopSchemas(sql)} AS path OFFSET 0) shop
     WHERE c.relkind IN ('r', 'p'${views ? `, 'v', 'm', 'f'` : ''}) AND n.nspname NOT IN ('pg_catalog', 'information_schema')
     ORDER BY 2, 3`,
  );
}

/** Joins `base`, with the `type`, `equals` and `scale` of a `Column`, for a type under any number of domains. */
function baseType(oid: string, modifier: string): string {
  return `LATERAL (
    WITH RECURSIVE chain(oid, modifier) AS (
      SELECT ${oid}, ${modifier}
      UNION ALL SELECT typbasetype, typtypmod FROM chain JOIN pg_type USING (oid) WHERE typtype = 'd')
    SELECT format_type(oid, -1) AS type,
           coalesce((SELECT format('OPERATOR(%s.=)', oprnamespace::regnamespace) FROM pg_operator
                     WHERE oprname = '=' AND oprleft = chain.oid AND oprright = chain.oid
                       AND oprnamespace <> 'pg_catalog'::regnamespace LIMIT 1), '=') AS equals,
           CASE WHEN typname IN ('int2', 'int4', 'int8') THEN 0
                WHEN typname = 'numeric' AND modifier >= 4 THEN (((modifier - 4) & 2047) # 1024) - 1024 END AS scale
    FROM chain JOIN pg_type USING (oid) WHERE typtype <> 'd') base`;
}

/** The columns that a query gives. It reads no row. */
export async function describeQuery(sql: Sql, query: string): Promise<Column[]> {
  const nulls = `(SELECT) ot_one LEFT JOIN (SELECT * FROM (${query}) ot_query LIMIT 0) ot_row ON true`;
  const names = await sql.rows<{ name: string }>(
    `SELECT json_object_keys(to_json(ot_nulls)) AS name FROM (SELECT ot_row.* FROM ${nulls}) ot_nulls`,
  );
  const types = names.map(({ name }) => `pg_typeof(ot_row.${identifier(name)})::oid`);
  return sql.rows(
    `SELECT c.name, base.*, true AS nullable, false AS serial
     FROM unnest($1::text[], (SELECT ARRAY[${types.join(', ')}]::oid[] FROM ${nulls})) WITH ORDINALITY c(name, type_oid, position),
          ${baseType('c.type_oid', '-1')}
     ORDER BY c.position`,
    arrayValue(names.map(({ name }) => name)),
  );
}

export function listForeignKeys(sql: Sql, { oid }: Pick<TableName, 'oid'>): Promise<ForeignKey[]> {
  const names = (table: string, numbers: string): string =>
    `(SELECT json_agg(attname ORDER BY array_position(${numbers}, attnum)) FROM pg_attribute
      WHERE attrelid = ${table} AND attnum = ANY(${numbers}))`;
  // A key to a partitioned table has a copy for each partition. Those come last.
  return sql.rows(
    `SELECT k.conname::text AS name, ${names('k.conrelid', 'k.conkey')} AS columns,
            json_build_object('oid', c.oid::int8, 'schema', n.nspname, 'name', c.relname,
                              'columns', ${names('k.confrelid', 'k.confkey')}) AS target
     FROM pg_constraint k JOIN pg_class c ON c.oid = k.confrelid JOIN pg_namespace n ON n.oid = c.relnamespace
     WHERE k.conrelid = $1::int8::oid AND k.contype = 'f' ORDER BY c.relispartition, k.conname`,
    oid,
  );
}

export async function describeTable(sql: Sql, table: TableName): Promise<Table> {
  const columns = await sql.rows<Column>(
    `SELECT a.attname::text AS name, NOT a.attnotnull AS nullable, base.*,
            a.attidentity <> '' OR EXISTS (
              SELECT FROM pg_attrdef WHERE adrelid = a.attrelid AND adnum = a.attnum
                AND pg_get_expr(adbin, adrelid) LIKE 'nextval(%') AS serial
     FROM pg_attribute a, ${baseType('a.atttypid', 'a.atttypmod')}
     WHERE a.attrelid = $1::int8::oid AND a.attnum > 0 AND NOT a.attisdropped ORDER BY a.attnum`,
    table.oid,
  );
  const indexes = await sql.rows<Index>(
    `SELECT c.relname::text AS name, i.indisprimary AS primary, i.indisunique AS unique, i.indpred IS NOT NULL AS partial,
            (SELECT json_agg(a.attname ORDER BY k.position)
             FROM unnest(i.indkey::int2[]) WITH ORDINALITY k(attnum, position)
             LEFT JOIN pg_attribute a ON a.attrelid = i.indrelid AND a.attnum = k.attnum
             WHERE k.position <= i.indnkeyatts) AS columns
     FROM pg_index i JOIN pg_class c ON c.oid = i.indexrelid
     WHERE i.indrelid = $1::int8::oid AND i.indisvalid ORDER BY i.indisprimary DESC, c.relname`,
    table.oid,
  );
  type Kind = Omit<Table, keyof TableName | 'columns' | 'indexes' | 'foreignKeys'>;
  const [kind] = await sql.rows<Kind>(
    `SELECT relkind IN ('v', 'm', 'f') AS derived, relkind = 'p' AS partitioned, relhasrules AS rewritten,
            relkind = 'r' AND EXISTS (SELECT FROM pg_inherits WHERE inhparent = c.oid) AS inherited,
            (SELECT coalesce(jsonb_agg(DISTINCT jsonb_build_object('name', attname, 'byRange', partstrat = 'r')), '[]')
             FROM pg_partition_tree(c.oid) JOIN pg_partitioned_table ON partrelid = relid
             JOIN pg_attribute ON attrelid = relid AND attnum = ANY(partattrs::int2[])) AS "partitionKey"
     FROM pg_class c WHERE c.oid = $1::int8::oid`,
    table.oid,
  );
  return {
    ...table,
    ...(kind as Kind),
    columns,
    indexes,
    foreignKeys: await listForeignKeys(sql, table),
  };
}

export async function readOpaqueNames(sql: Sql): Promise<Set<string>> {
  const rows = await sql.rows<{ name: string }>(
    `SELECT lower(relname) AS name FROM pg_class c
     WHERE relkind IN ('r', 'p', 'v', 'f') AND relnamespace <> 'pg_catalog'::regnamespace
       AND (relkind <> 'r' OR relhasrules OR relispartition OR relhassubclass
            OR EXISTS (SELECT FROM pg_trigger WHERE tgrelid = c.oid AND NOT tgisinternal))
     UNION
     SELECT lower(proname) FROM pg_proc
     WHERE pronamespace <> 'pg_catalog'::regnamespace AND provolatile <> 'i'`,
  );
  return new Set(rows.map(({ name }) => name));
}
