import { uniqueIndexWithin } from '../../database/catalog';
import type { Sql } from '../../database/database';
import { identifier } from '../../database/sql-text';
import type { Finding } from '../../rules/finding';
import { tableLabel, type Release } from '../../database/rule/rule';
import { columnsIn } from './column-names';
import { createIndex, indexableTerms, searchedColumns } from './indexes';
import { planScans, readUniqueIndexes, type Scan } from './read-plans';

/** In a plan, a column that is compared with the result of a subquery. */
const LOOKED_UP = /\.("[^"]+"|[\p{L}\d_$]+)\)?(?:::[\w ]+)? = \(?(?:\$\d|\(InitPlan)/gu;

/** Asks the planner how it would find one order's lines. */
export async function checkLinesIndex(tx: Sql, release: Release, subject: string): Promise<Finding[]> {
  const { lines, from, join, where = 'true' } = release;
  const same = join.map(({ line }) => `${line.sql} ${line.equals} (SELECT NULL::${line.type})`);
  // On small tables the planner would rather read a view's tables whole, whatever their indexes.
  await tx.run('SET LOCAL enable_hashjoin = off; SET LOCAL enable_mergejoin = off');
  const scans = await planScans(tx, `SELECT FROM ${from} WHERE ${same.join(' AND ')} AND ${where}`);
  const warn = (label: string, fix: string): Finding => {
    const message = `no index finds an order's rows in ${label}, so each batch reads the whole table.`;
    return { level: 'warning', subject, message, fix };
  };
  if (!lines.derived) {
    const own = scans.filter(({ oids }) => oids.includes(lines.oid));
    const keys = join.map(({ line }) => identifier(line.name));
    if (own.some((scan) => findsOneOrder(scan, release)) || hasPlainIndex(release)) return [];
    return [warn(tableLabel(lines), `Run: ${createIndex(lines, keys)};`)];
  }
  const whole = scans.filter(({ index }) => !index?.condition);
  const findings = whole.flatMap(({ label, sql, filter }) => {
    const keys = [...new Set([...filter.matchAll(LOOKED_UP)].map(([, name = '']) => name))];
    return keys.length > 0 ? warn(label, `Run: ${createIndex({ sql, partitioned: false }, keys)};`) : [];
  });
  const [first] = whole;
  if (findings.length > 0 || !first || whole.length < scans.length) return findings;
  return [warn(first.label, `Make "order" a plain, indexed column of a table under ${tableLabel(lines)}.`)];
}

/** Of a join on a tenant and an order, the tenant alone narrows little. */
function orderColumn({ join }: Release): string {
  return (join.find(({ line, order }) => line.name !== order.name) ?? join.at(-1))?.line.name ?? '';
}

function findsOneOrder({ index }: Scan, release: Release): boolean {
  return !!index && searchedColumns(index, release.lines).searched.includes(orderColumn(release));
}

/** Among indexes that cost the same on a small table, the planner may have picked another. */
function hasPlainIndex(release: Release): boolean {
  const joined = release.join.map(({ line }) => line.name);
  return release.lines.indexes.some(({ columns, partial }) => {
    const leading = columns.slice(0, columns.indexOf(orderColumn(release)) + 1);
    return !partial && leading.length > 0 && leading.every((name) => joined.includes(name ?? ''));
  });
}

export async function checkStockIndex(tx: Sql, release: Release, subject: string): Promise<Finding[]> {
  const { stock, key, stockWhere = '' } = release;
  const names = key.map(({ name }) => name);
  if (uniqueIndexWithin(stock, names)) return [];
  const partial = (await readUniqueIndexes(tx, stock.oid)).filter(
    ({ keys, predicate }) =>
      predicate && keys.every((each) => columnsIn(each, stock).every((name) => names.includes(name))),
  );
  const filtered = columnsIn(stockWhere, stock);
  if (partial.some(({ predicate }) => columnsIn(predicate, stock).every((name) => filtered.includes(name))))
    return [];
  const create = createIndex(stock, names.map(identifier), {
    unique: true,
    where: /\bstock\s*\./.test(stockWhere) ? '' : indexableTerms(stockWhere).join(' AND '),
  });
  const predicate = partial[0]?.predicate.replace(/^\((.*)\)$/s, '$1');
  return [
    {
      level: 'warning',
      subject,
      message: `no unique index of ${tableLabel(stock)} lies within "match". An order whose line finds several stock rows fails.`,
      fix: predicate
        ? `Its key is unique only among some rows. Add "stockWhere: ${predicate}".`
        : `Add the rest of the key to "match", or run: ${create};`,
    },
  ];
}
