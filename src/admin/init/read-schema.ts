import { type Column, type Table } from '../../database/catalog';
import type { Sql } from '../../database/database';

interface ColumnDetails {
  name: string;
  /** The name, quoted only where SQL needs it. */
  sql: string;
  /** The type with its length or precision. */
  declaredType: string;
  default: string | null;
  comment: string | null;
  enumLabels: string[] | null;
  /** The definitions of the check constraints on this column alone. */
  checks: string[] | null;
  references: { oid: number; column: string }[] | null;
}

export type ShopColumn = Column & ColumnDetails;

export interface ShopTable extends Table {
  schemaSql: string;
  nameSql: string;
  columns: ShopColumn[];
}

/** Every table but our own, with what its constraints, defaults and comments tell of its meaning. */
export async function readSchema(sql: Sql): Promise<ShopTable[]> {
  const tables: ShopTable[] = [];
  for (const listed of await sql.backend.catalog.listTables(sql)) {
    if (listed.schema === 'order_timeout') continue;
    const [found] = await sql.rows<{ schemaSql: string; nameSql: string; details: ColumnDetails[] }>(
      DETAILS,
      listed.oid,
    );
    if (!found) continue;
    const { details, ...names } = found;
    const table = await sql.backend.catalog.describeTable(sql, listed);
    const columns = details.flatMap((detail) =>
      table.columns.filter(({ name }) => name === detail.name).map((column) => ({ ...column, ...detail })),
    );
    tables.push({ ...table, ...names, columns });
  }
  return tables;
}

const DETAILS = `
  SELECT c.relnamespace::regnamespace::text AS "schemaSql", quote_ident(c.relname) AS "nameSql",
         json_agg(json_build_object(
           'name', a.attname,
           'sql', quote_ident(a.attname),
           'declaredType', format_type(a.atttypid, a.atttypmod),
           'default', (SELECT pg_get_expr(adbin, adrelid) FROM pg_attrdef WHERE adrelid = c.oid AND adnum = a.attnum),
           'comment', col_description(c.oid, a.attnum),
           'enumLabels', (SELECT json_agg(enumlabel ORDER BY enumsortorder) FROM pg_enum WHERE enumtypid = a.atttypid),
           'checks', (SELECT json_agg(pg_get_constraintdef(k.oid)) FROM pg_constraint k
                      WHERE k.conrelid = c.oid AND k.contype = 'c' AND k.conkey = ARRAY[a.attnum]),
           'references', (SELECT json_agg(json_build_object('oid', k.confrelid::int8, 'column', target.attname))
                          FROM pg_constraint k JOIN pg_attribute target ON target.attrelid = k.confrelid
                           AND target.attnum = k.confkey[array_position(k.conkey, a.attnum)]
                          WHERE k.conrelid = c.oid AND k.contype = 'f')
         ) ORDER BY a.attnum) AS details
  FROM pg_class c JOIN pg_attribute a ON a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped
  WHERE c.oid = $1::int8::oid AND NOT c.relispartition
  GROUP BY c.oid, c.relnamespace, c.relname`;

export function isNumber({ type }: ShopColumn): boolean {
  return ['smallint', 'integer', 'bigint', 'numeric'].includes(type);
}

export function isTimestamp({ type }: ShopColumn): boolean {
  return type.startsWith('timestamp') && !type.endsWith('[]');
}
