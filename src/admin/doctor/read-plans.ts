import type { Sql } from '../../database/database';
import { arrayValue } from '../../database/sql-text';

/** One table, or partition, that a plan reads. Its strings are SQL as Postgres prints it. */
export interface Scan {
  label: string;
  sql: string;
  /** Its own oid, and those of the tables that it is a partition of. */
  oids: number[];
  /** What is checked on each row that is read. */
  filter: string;
  index?: IndexDefinition & { condition: string };
}

export interface IndexDefinition {
  name: string;
  keys: string[];
  /** Empty unless it is partial. */
  predicate: string;
}

interface PlanNode {
  Schema?: string;
  'Relation Name'?: string;
  'Index Name'?: string;
  'Index Cond'?: string;
  Filter?: string;
  'Plan Rows': number;
  Plans?: PlanNode[];
}

const INDEX_DEFINITION = `json_build_object(
  'name', (SELECT relname FROM pg_class WHERE oid = i.indexrelid), 'predicate', coalesce(pg_get_expr(i.indpred, i.indrelid), ''),
  'keys', ARRAY(SELECT pg_get_indexdef(i.indexrelid, position, true) FROM generate_series(1, i.indnkeyatts) position))`;

/** How the planner would read each table for a query, which is not run. */
export async function planScans(sql: Sql, query: string): Promise<Scan[]> {
  const flatten = (node: PlanNode): PlanNode[] => [node, ...(node.Plans ?? []).flatMap(flatten)];
  const nodes = flatten(await plan(sql, query)).filter((node) => node['Relation Name']);
  type Row = Pick<Scan, 'label' | 'sql' | 'oids'> & { position: number; index: IndexDefinition | null };
  const rows = await sql.rows<Row>(
    `SELECT position::int - 1 AS position, s.schema || '.' || s.name AS label, format('%I.%I', s.schema, s.name) AS sql,
            to_json(c.oid::int8 || ARRAY(SELECT relid::oid::int8 FROM pg_partition_ancestors(c.oid))) AS oids,
            (SELECT ${INDEX_DEFINITION} FROM pg_index i JOIN pg_class ic ON ic.oid = i.indexrelid
             WHERE i.indrelid = c.oid AND ic.relname = s.index) AS index
     FROM unnest($1::name[], $2::name[], $3::name[]) WITH ORDINALITY s(schema, name, index, position)
     JOIN pg_namespace n ON n.nspname = s.schema JOIN pg_class c ON c.relnamespace = n.oid AND c.relname = s.name`,
    ...(['Schema', 'Relation Name', 'Index Name'] as const).map((key) =>
      arrayValue(nodes.map((node) => node[key])),
    ),
  );
  return rows.map(({ position, index, ...table }) => ({
    ...table,
    filter: nodes[position]?.Filter ?? '',
    index: index ? { ...index, condition: nodes[position]?.['Index Cond'] ?? '' } : undefined,
  }));
}

/** The planner's estimate. */
export async function estimateRows(sql: Sql, table: string, terms: string[]): Promise<number> {
  return (await plan(sql, `SELECT FROM ${table} WHERE ${['true', ...terms].join(' AND ')}`))['Plan Rows'];
}

export async function readUniqueIndexes(sql: Sql, tableOid: number): Promise<IndexDefinition[]> {
  const rows = await sql.rows<{ index: IndexDefinition }>(
    `SELECT ${INDEX_DEFINITION} AS index FROM pg_index i WHERE indrelid = $1::int8::oid AND indisunique AND indisvalid`,
    tableOid,
  );
  return rows.map(({ index }) => index);
}

async function plan(sql: Sql, query: string): Promise<PlanNode> {
  type Row = { 'QUERY PLAN': [{ Plan: PlanNode }] };
  const [row] = await sql.rows<Row>(`EXPLAIN (VERBOSE, FORMAT JSON) ${query}`);
  return (row as Row)['QUERY PLAN'][0].Plan;
}
