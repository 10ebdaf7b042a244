import type { IndexedTable, IndexOptions, LineScan, Scan } from '../../checks';
import type { Sql } from '../../database';
import { tableLabel, type BoundTable, type Release } from '../../rule/rule';
import { listTables } from '../catalog';
import { outermost } from '../lock-ahead';
import { identifier, mask } from '../sql-text';
import { isNumber, type MysqlColumn } from '../types';

/** One table in a plan. MySQL and MariaDB have different names for the estimate. */
interface PlanTable {
  table_name: string;
  access_type?: string;
  possible_keys?: string[];
  rows?: number;
  rows_examined_per_scan?: number;
  attached_condition?: string;
}

/** The longest start of a text that any row format can index. */
const PREFIX_CHARACTERS = 191;
const LONGEST_NAME = 64;
const SAMPLE_ROWS = 5000;

/** One for each index that could serve. The optimizer's own choice says little while the table is small. */
export async function readScans(tx: Sql, table: BoundTable, condition: string): Promise<Scan[]> {
  const read = { label: tableLabel(table), sql: table.sql, oids: [table.oid] };

  // A subquery of the shop's may have an ORDER BY of its own.
  const searched = condition.slice(0, /\bORDER BY\b/.exec(outermost(mask(condition)))?.index);
  const plan = await planTables(tx, `SELECT 1 FROM ${table.sql} WHERE ${searched}`);
  const planned = plan.find((each) => each.table_name === table.name && each.access_type);
  // Where the optimizer sees that no row matches, it lists no index at all.
  const usable = table.indexes.filter(({ name }) => !planned || planned.possible_keys?.includes(name));
  if (usable.length === 0) return [read];
  return usable.map(({ name, columns }) => {
    const keys = columns.slice(0, [...columns, null].indexOf(null)).map((column) => identifier(column ?? ''));
    return { ...read, index: { name, keys, predicate: '', condition: searched } };
  });
}

/** A plain table is judged by its indexes alone, so this looks only under a view or a query. */
export async function readLineScans(
  tx: Sql,
  { lines, from, join, where = 'true' }: Release,
): Promise<LineScan[]> {
  if (!lines.derived) return [];
  // No index can be searched for NULL, nor a text's index for a number.
  const same = join.map(({ line }) => `${line.sql} = ${isNumber(line) ? '1' : `'1'`}`);
  const plan = await planTables(tx, `SELECT 1 FROM ${from} WHERE ${same.join(' AND ')} AND ${where}`);
  const tables = (await listTables(tx)).filter(({ visible }) => visible);
  return plan
    .filter(
      (each) =>
        each.access_type && !each.table_name.startsWith('<') && !('materialized_from_subquery' in each),
    )
    .map(({ table_name: alias, possible_keys: [name] = [], attached_condition: filter = '' }) => {
      // A plan names a table by its alias.
      const table = tables.find((each) => each.name === alias || isAliased(from, each.name, alias));
      const compared = [...filter.matchAll(/([\p{L}\d_$]+)`? = '?1\b/gu)].map(([, column = '']) => column);
      const joined = compared.filter((column) => join.some(({ line }) => line.name === column));
      return {
        label: table ? tableLabel(table) : alias,
        sql: identifier(table?.name ?? alias),
        oids: table ? [table.oid] : [],
        lookedUp: table ? [...new Set(joined)].map(identifier) : [],
        index:
          name === undefined ? undefined : { name, keys: [], predicate: '', condition: same.join(' AND ') },
      };
    });
}

function isAliased(sql: string, table: string, alias: string): boolean {
  const words = (sql.match(/[\p{L}\d_$]+/gu) ?? []).filter((word) => !/^as$/i.test(word));
  return words.some((word, index) => word === table && words[index + 1] === alias);
}

/** The optimizer only guesses about a term that no index serves, so the share of the oldest rows bounds its estimate. */
export async function estimateRows(tx: Sql, table: BoundTable, terms: string[]): Promise<number> {
  const condition = ['true', ...terms].join(' AND ');
  const read = async (where: string): Promise<number> => {
    const [planned] = await planTables(tx, `SELECT 1 FROM ${table.sql} WHERE ${where}`);
    return planned?.rows_examined_per_scan ?? planned?.rows ?? 0;
  };
  const order = table.indexes.find(({ primary }) => primary)?.columns.map((name) => identifier(name ?? ''));
  const [sample] = await tx.rows<{ share: number | null }>(
    `SELECT AVG(meets + 0e0) AS share FROM (SELECT coalesce(${condition}, false) AS meets FROM ${table.sql}
       ${order ? `ORDER BY ${order.map((name) => `${table.sql}.${name}`).join(', ')}` : ''} LIMIT ${SAMPLE_ROWS}) oldest`,
  );
  return Math.min(await read(condition), (await read('true')) * (sample?.share ?? 0));
}

/** It fails, rather than block the shop's writes, where the server cannot build the index beside them. */
export function createIndexSql(
  { sql, columns = [] }: IndexedTable,
  keys: string[],
  { unique = false, narrowedBy = [] }: IndexOptions = {},
): string {
  const all = [...new Set([...narrowedBy.map(identifier), ...keys])];
  const parts = all.map((key) => {
    const column = columns.find(({ name }) => identifier(name) === key) as MysqlColumn | undefined;
    return /^\w*(text|blob)/.test(column?.declaredType ?? '') ? `${key}(${PREFIX_CHARACTERS})` : key;
  });
  const name = `by_${all.join('_').replaceAll('`', '')}`.slice(0, LONGEST_NAME).trimEnd();
  return `CREATE ${unique ? 'UNIQUE ' : ''}INDEX ${identifier(name)} ON ${sql} (${parts.join(', ')}) LOCK = NONE`;
}

async function planTables(tx: Sql, query: string): Promise<PlanTable[]> {
  const [row = {}] = await tx.rows<Record<string, unknown>>(`EXPLAIN FORMAT=JSON ${query}`);
  const [plan] = Object.values(row);
  return tablesIn(typeof plan === 'string' ? parsePlan(plan) : plan);
}

/** MariaDB may copy a condition's backslashes into the JSON as they are. */
function parsePlan(text: string): unknown {
  return JSON.parse(
    text.replace(/\\(["\\/bfnrtu])?/g, (escape, known?: string) => (known ? escape : '\\\\')),
  );
}

function tablesIn(node: unknown): PlanTable[] {
  if (typeof node !== 'object' || node === null) return [];
  return [...('table_name' in node ? [node as PlanTable] : []), ...Object.values(node).flatMap(tablesIn)];
}
