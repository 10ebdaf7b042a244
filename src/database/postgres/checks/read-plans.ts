import type { IndexDefinition, IndexedTable, IndexOptions, LineScan, Scan } from '../../checks';
import type { Sql } from '../../database';
import type { BoundTable, Release } from '../../rule/rule';
import { arrayValue } from '../../sql-text';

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

/** In a plan, a column that is compared with the result of a subquery. */
const LOOKED_UP = /\.("[^"]+"|[\p{L}\d_$]+)\)?(?:::[\w ]+)? = \(?(?:\$\d|\(InitPlan)/gu;

export function readScans(tx: Sql, table: BoundTable, condition: string): Promise<Scan[]> {
  return planScans(tx, `SELECT FROM ${table.sql} WHERE ${condition}`);
}

export async function readLineScans(tx: Sql, { from, join, where = 'true' }: Release): Promise<LineScan[]> {
  const same = join.map(({ line }) => `${line.sql} ${line.equals} (SELECT NULL::${line.type})`);
  // On small tables the planner would rather read a view's tables whole, whatever their indexes.
  await tx.run('SET LOCAL enable_hashjoin = off; SET LOCAL enable_mergejoin = off');
  return planScans(tx, `SELECT FROM ${from} WHERE ${same.join(' AND ')} AND ${where}`);
}

/** How the planner would read each table for a query, which is not run. */
async function planScans(sql: Sql, query: string): Promise<LineScan[]> {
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
    lookedUp: [
      ...new Set([...(nodes[position]?.Filter ?? '').matchAll(LOOKED_UP)].map(([, name = '']) => name)),
    ],
    index: index ? { ...index, condition: nodes[position]?.['Index Cond'] ?? '' } : undefined,
  }));
}

/** The planner's estimate. */
export async function estimateRows(sql: Sql, table: BoundTable, terms: string[]): Promise<number> {
  return (await plan(sql, `SELECT FROM ${table.sql} WHERE ${['true', ...terms].join(' AND ')}`))['Plan Rows'];
}

export async function readPartialUniqueIndexes(sql: Sql, table: BoundTable): Promise<IndexDefinition[]> {
  const rows = await sql.rows<{ index: IndexDefinition }>(
    `SELECT ${INDEX_DEFINITION} AS index FROM pg_index i WHERE indrelid = $1::int8::oid AND indisunique AND indisvalid AND indpred IS NOT NULL`,
    table.oid,
  );
  return rows.map(({ index }) => index);
}

async function plan(sql: Sql, query: string): Promise<PlanNode> {
  type Row = { 'QUERY PLAN': [{ Plan: PlanNode }] };
  const [row] = await sql.rows<Row>(`EXPLAIN (VERBOSE, FORMAT JSON) ${query}`);
  return (row as Row)['QUERY PLAN'][0].Plan;
}

export function createIndexSql(
  { sql, partitioned }: IndexedTable,
  keys: string[],
  { unique = false, where = '' }: IndexOptions = {},
): string {
  // Postgres cannot build an index on a partitioned table concurrently.
  const kind = `${unique ? 'UNIQUE ' : ''}INDEX${partitioned ? '' : ' CONCURRENTLY'}`;
  return `CREATE ${kind} ON ${sql} (${keys.join(', ')})${where && ` WHERE ${where}`}`;
}
