import { uniqueIndexWithin } from '../../database/catalog';
import type { Sql } from '../../database/database';
import { tableLabel, type BoundColumn, type JoinPart, type Release } from '../../database/rule/rule';
import type { Finding } from '../../rules/finding';
import { findByColumns, readLineKeys } from './read-samples';

/** For each sampled line, the id of the order that it would belong to. */
type Owners = (string | undefined)[];

interface Subject {
  subject: string;
  /** The settings name the order's column, which is how a user overrules a doubt. */
  explicit: boolean;
}

/** Where no foreign key vouches for a join, the data must: does another of the order's keys explain the lines better? */
export async function checkJoin(
  tx: Sql,
  release: Release,
  { subject, explicit }: Subject,
): Promise<Finding[]> {
  const { lines, orders, join } = release;
  const part = join.find(({ line, order }) => line.name !== order.name) ?? join.at(-1);
  if (!part) return [];
  const vouched =
    (lines.oid === orders.table.oid && part.line.name === part.order.name) ||
    lines.foreignKeys.some(({ columns }) => columns.includes(part.line.name));
  if (vouched || !join.every(({ order }) => tx.backend.catalog.canBeId(order))) return [];

  const keys = await readLineKeys(tx, release);
  const joinOn = (order: BoundColumn): JoinPart[] =>
    join.map((each) => (each === part ? { ...each, order } : each));
  const written = (parts: JoinPart[]): string =>
    `"order: { ${parts.map(({ line, order }) => `${line.name}: ${order.name}`).join(', ')} }"`;
  const owners = await ownersOf(tx, release, join, keys);
  const findings: Finding[] = [];
  for (const rival of rivalsOf(tx, release, part)) {
    if (!(await tx.backend.checks.mayRead(tx, orders.table, rival.name))) continue;
    const others = await ownersOf(tx, release, joinOn(rival), keys);
    const verdict = compare(owners, others, !explicit && namePointsTo(rival, part));
    if (!verdict) continue;
    const certain = verdict === 'better' && (!explicit || found(owners) === 0);
    const evidence =
      keys.length === 0
        ? `its name suggests ${rival.name}`
        : `of ${keys.length} values there, ${found(owners)} are an order's ${part.order.name} and ${found(others)} an order's ${rival.name}`;
    findings.push({
      level: certain || (verdict === 'as good' && keys.length > 0) ? 'fatal' : 'warning',
      subject,
      message: `${tableLabel(lines)}.${part.line.name} is compared with ${tableLabel(orders.table)}.${part.order.name}, but ${evidence}. The release could find the lines of other orders, or none.`,
      fix: `Write ${written(joinOn(rival))}${explicit ? '' : `, or ${written(join)} if that is what the lines hold`}.`,
    });
  }
  if (findings.length > 0 || keys.length === 0 || found(owners) > 0) return findings;
  const message = `none of ${keys.length} values of ${tableLabel(lines)}.${part.line.name} is an order's ${part.order.name}.`;
  return [
    {
      level: 'warning',
      subject,
      message,
      fix: `Name the columns that join a line to its order, as in ${written(join)}.`,
    },
  ];
}

/** The order's other keys, and a column that has the line column's name. */
function rivalsOf(
  { backend }: Sql,
  { orders: { table }, lines, join }: Release,
  part: JoinPart,
): BoundColumn[] {
  const rest = join.filter((each) => each !== part).map(({ order }) => order.name);
  return table.columns
    .map((column) => ({ ...column, sql: `${table.sql}.${backend.dialect.identifier(column.name)}` }))
    .filter((column) => backend.catalog.canBeId(column))
    .filter(({ name }) => name !== part.order.name && !rest.includes(name))
    .filter(
      ({ name }) =>
        uniqueIndexWithin(table, [...rest, name])?.columns.includes(name) ??
        (name === part.line.name && lines.oid !== table.oid),
    );
}

async function ownersOf(tx: Sql, { orders }: Release, join: JoinPart[], keys: string[][]): Promise<Owners> {
  const columns = tx.backend.catalog.rowId(
    orders.table,
    join.map(({ order }) => order),
    true,
  );
  const values = keys.map((key) => columns.normalize(key.length > 1 ? JSON.stringify(key) : (key[0] ?? '')));
  const ids = await findByColumns(
    tx,
    orders,
    columns,
    values.filter((value) => value !== undefined),
  );
  return values.map((value) => (value === undefined ? undefined : ids.get(value)));
}

/** A deleted order can leave lines that another key matches by chance, but then that key misses other lines. */
function compare(owners: Owners, rivals: Owners, named: boolean): 'better' | 'as good' | undefined {
  const [gained, lost] = [
    rivals.filter((id, index) => id && !owners[index]).length,
    owners.filter((id, index) => id && !rivals[index]).length,
  ];
  if (gained > 10 * lost) return 'better';
  const differ = owners.length === 0 || owners.some((id, index) => id !== rivals[index]);
  return named && differ && gained >= lost ? 'as good' : undefined;
}

/** `order_no` names `order_no` rather than `id`, and `order_id` names `id` rather than `order_no`. */
function namePointsTo(rival: BoundColumn, { line, order }: JoinPart): boolean {
  const plain = (name: string): string => name.toLowerCase().replaceAll('_', '');
  const fit = ({ name }: BoundColumn): number => (plain(line.name).endsWith(plain(name)) ? name.length : 0);
  const isNumber = ({ type }: BoundColumn): boolean => /int|numeric/.test(type);
  return fit(rival) > fit(order) && isNumber(rival) === isNumber(line);
}

function found(owners: Owners): number {
  return owners.filter(Boolean).length;
}
