import type { Database } from '../database';
import { literal } from '../sql-text';
import type { Kind, ShopColumn, ShopTable, Spelling, Survey } from '../survey';

export const postgresSurvey: Survey = {
  readTables,
  sampling: ['SET LOCAL max_parallel_workers_per_gather = 0', 'SET LOCAL jit = off'],
  readNewestAges: (tx, source, column) =>
    tx.rows(`SELECT zone, (extract(epoch FROM now() - (newest AT TIME ZONE zone)) / 60)::float8 AS minutes
     FROM (SELECT max(${column}) AS newest FROM ${source} WHERE isfinite(${column})) latest,
          (VALUES (1, 'UTC'), (2, current_setting('timezone'))) zones (position, zone)
     WHERE newest IS NOT NULL ORDER BY position`),
};

function spellingOf(kind: Kind): Spelling {
  return {
    read: (sql) => `${sql}::text`,
    constant: (value) => (kind === 'number' && /^-?\d+(\.\d+)?$/.test(value) ? value : literal(value).trim()),
    asText: (sql) => `${sql}::text`,
    asNumber: (sql) => `nullif(trim(BOTH '" ' FROM ${sql}::text), '')::numeric`,
    epochNow: (unit) => `floor(extract(epoch FROM now())${unit === 'ms' ? ' * 1000' : ''})`,
  };
}

type Described = Omit<ShopTable, 'schema' | 'name' | 'visible' | 'sql' | 'columns'> & {
  oid: number;
  schemaSql: string;
  columns: (Omit<ShopColumn, 'initial' | 'hasDefault' | 'spelling'> & {
    default: string | null;
    checks: string[];
  })[];
};

/** Every table but our own and partitions, with what its constraints, defaults and comments tell of its meaning. */
async function readTables(database: Database): Promise<ShopTable[]> {
  const listed = await database.backend.catalog.listTables(database);
  const rows = await database.transaction((tx) => tx.rows<Described>(DESCRIBE_TABLES), {
    readOnly: true,
    prelude: ['SET LOCAL jit = off'],
  });
  const described = new Map(rows.map((row) => [row.oid, row]));
  return listed.flatMap(({ oid, schema, name, visible }) => {
    const table = described.get(oid);
    if (!table || /^order_timeout(_|$)/.test(schema)) return [];
    const columns = table.columns.map(({ default: initial, checks, allowed, ...column }) => ({
      ...column,
      spelling: spellingOf(column.kind),
      initial: constantIn(initial ?? ''),
      hasDefault: initial !== null && !initial.startsWith('NULL'),
      allowed: allowed.length > 0 ? allowed : stringsIn(checks.find(isListOfValues) ?? ''),
    }));
    const sql = visible ? table.nameSql : `${table.schemaSql}.${table.nameSql}`;
    return { ...table, schema, name, visible, sql, columns };
  });
}

const namesOf = (table: string, numbers: string, count: string): string => `
  ARRAY(SELECT a.attname FROM unnest(${numbers}) WITH ORDINALITY part(attnum, position)
        LEFT JOIN pg_attribute a ON a.attrelid = ${table} AND a.attnum = part.attnum
        WHERE position <= ${count} ORDER BY position)`;

const DESCRIBE_TABLES = `
  SELECT c.oid::int8::float8 AS oid, c.relnamespace::regnamespace::text AS "schemaSql",
    quote_ident(c.relname) AS "nameSql", c.relkind = 'p' AS partitioned,
    to_json(ARRAY(
      SELECT json_build_object(
        'name', a.attname, 'sql', quote_ident(a.attname), 'nullable', NOT a.attnotnull,
        'kind', CASE WHEN base.typname IN ('int2', 'int4', 'int8', 'numeric', 'float4', 'float8') THEN 'number'
                     WHEN base.typcategory IN ('S', 'E') THEN 'text'
                     WHEN base.typname = 'uuid' THEN 'uuid'
                     WHEN base.typname = 'bool' THEN 'boolean'
                     WHEN base.typname = 'timestamptz' THEN 'instant'
                     WHEN base.typname = 'timestamp' THEN 'localTime'
                     WHEN base.typname = 'interval' THEN 'interval' ELSE 'other' END,
        'generated', a.attgenerated <> '',
        'default', pg_get_expr(d.adbin, d.adrelid),
        'madeByPrisma', coalesce(base.typname = 'timestamp' AND a.atttypmod = 3
                                 AND pg_get_expr(d.adbin, d.adrelid) = 'CURRENT_TIMESTAMP', false),
        'comment', col_description(c.oid, a.attnum),
        'allowed', ARRAY(SELECT enumlabel FROM pg_enum WHERE enumtypid = base.oid ORDER BY enumsortorder),
        'checks', ARRAY(SELECT pg_get_constraintdef(k.oid) FROM pg_constraint k WHERE k.contype = 'c'
                        AND (k.conrelid = c.oid AND k.conkey = ARRAY[a.attnum] OR k.contypid = t.oid)))
      FROM pg_attribute a JOIN pg_type t ON t.oid = a.atttypid
      JOIN pg_type base ON base.oid = CASE WHEN t.typtype = 'd' THEN t.typbasetype ELSE t.oid END
      LEFT JOIN pg_attrdef d ON d.adrelid = c.oid AND d.adnum = a.attnum
      WHERE a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped ORDER BY a.attnum)) AS columns,
    to_json(ARRAY(
      SELECT json_build_object('unique', i.indisunique, 'where', pg_get_expr(i.indpred, c.oid, true),
                               'columns', ${namesOf('c.oid', 'i.indkey::int2[]', 'i.indnkeyatts')})
      FROM pg_index i JOIN pg_class ic ON ic.oid = i.indexrelid JOIN pg_am am ON am.oid = ic.relam
      WHERE i.indrelid = c.oid AND i.indisvalid AND am.amname = 'btree'
      ORDER BY i.indisprimary DESC, i.indnkeyatts, ic.relname)) AS indexes,
    to_json(ARRAY(
      SELECT json_build_object('schema', n.nspname, 'table', target.relname,
                               'columns', ${namesOf('c.oid', 'k.conkey', 'cardinality(k.conkey)')},
                               'targets', ${namesOf('target.oid', 'k.confkey', 'cardinality(k.confkey)')})
      FROM pg_constraint k JOIN pg_class target ON target.oid = k.confrelid
      JOIN pg_namespace n ON n.oid = target.relnamespace
      WHERE k.conrelid = c.oid AND k.contype = 'f' AND NOT target.relispartition ORDER BY k.conkey)) AS "foreignKeys",
    to_json(ARRAY(
      SELECT json_build_object('name', g.tgname, 'body', p.prosrc) FROM pg_trigger g JOIN pg_proc p ON p.oid = g.tgfoid
      WHERE g.tgrelid = c.oid AND NOT g.tgisinternal AND g.tgenabled <> 'D' AND g.tgtype & 16 <> 0)) AS "updateTriggers"
  FROM pg_class c
  WHERE c.relkind IN ('r', 'p') AND NOT c.relispartition AND c.relpersistence <> 't'
    AND c.relnamespace NOT IN ('pg_catalog'::regnamespace, 'information_schema'::regnamespace)`;

function constantIn(sql: string): string | null {
  return sql.startsWith("'")
    ? (stringsIn(sql)[0] ?? null)
    : (/^\(?(-?\d+|true|false)\b/.exec(sql)?.[1] ?? null);
}

function isListOfValues(check: string): boolean {
  return check.includes('= ANY') && !check.includes('NOT (');
}

function stringsIn(sql: string): string[] {
  return [...sql.matchAll(/'((?:[^']|'')*)'/g)].map(([, text = '']) => text.replaceAll("''", "'"));
}
