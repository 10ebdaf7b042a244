import { uniqueIndexWithin } from '../../database/catalog';
import type { Scan } from '../../database/checks';
import type { Sql } from '../../database/database';
import { tableLabel, type Release } from '../../database/rule/rule';
import type { Finding } from '../../rules/finding';
import { columnsIn } from './column-names';
import { indexableTerms, pinnedColumns, searchedColumns } from './indexes';

/** Asks the planner how it would find one order's lines. */
export async function checkLinesIndex(tx: Sql, release: Release, subject: string): Promise<Finding[]> {
  const { checks, dialect } = tx.backend;
  const { lines, join } = release;
  const scans = await checks.readLineScans(tx, release);
  const warn = (label: string, fix: string): Finding => {
    const message = `no index finds an order's rows in ${label}, so each batch reads the whole table.`;
    return { level: 'warning', subject, message, fix };
  };
  if (!lines.derived) {
    const own = scans.filter(({ oids }) => oids.includes(lines.oid));
    const keys = join.map(({ line }) => dialect.identifier(line.name));
    if (own.some((scan) => findsOneOrder(scan, release)) || hasPlainIndex(release)) return [];
    return [warn(tableLabel(lines), `Run: ${checks.createIndexSql(lines, keys)};`)];
  }
  const whole = scans.filter(({ index }) => !index?.condition);
  const findings = whole
    .filter(({ lookedUp }) => lookedUp.length > 0)
    .map(({ label, sql, lookedUp }) => warn(label, `Run: ${checks.createIndexSql({ sql }, lookedUp)};`));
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
  const { checks, dialect } = tx.backend;
  const terms = indexableTerms(stockWhere);
  // A unique index lets any number of rows have NULL, and a list has several values.
  const fixed = pinnedColumns(
    terms.filter((term) => /^[^\s(]+\s*=/.test(term)),
    stock,
  );
  if (uniqueIndexWithin(stock, [...names, ...fixed])) return [];
  const partial = (await checks.readPartialUniqueIndexes(tx, stock)).filter(({ keys }) =>
    keys.every((each) => columnsIn(each, stock).every((name) => names.includes(name))),
  );
  const filtered = columnsIn(stockWhere, stock);
  if (partial.some(({ predicate }) => columnsIn(predicate, stock).every((name) => filtered.includes(name))))
    return [];
  const create = checks.createIndexSql(
    stock,
    names.map((name) => dialect.identifier(name)),
    {
      narrowedBy: fixed,
      unique: true,
      where: /\bstock\s*\./.test(stockWhere) ? '' : terms.join(' AND '),
    },
  );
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
