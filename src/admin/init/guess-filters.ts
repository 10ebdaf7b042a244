import { type Entry, sentences } from './draft';
import type { Stock } from './find-stock';
import { isFlag, isNotDeleted, isOff, isOn } from './flags';
import { foreignKeys, fromColumns, joinSql, type Link, linkTo, toColumns } from './links';
import { bestNamed, settingName, tableName } from './names';
import { isIn, readStatus } from './read-labels';
import { isRevisionOf } from './revisions';
import { keyOf, type Sampler } from './sample-rows';
import { primaryKey, type ShopColumn, type ShopTable } from './shop-schema';
import { CLOSED } from './status-words';

const PARENT = /^(parent|bundle)(_(order_)?(item|line|line_item))?_id$/;
const TRACKED =
  /^(is_)?(tracked|(track|tracks|manage|use|subtract)_(stock|inventory|quantity)|(stock|inventory)_(tracked|managed|tracking|control)|subtract)$/;
const UNTRACKED = /^(is_|has_)?(untracked|((stock|inventory)_)?(unlimited|infinite)(_(stock|inventory))?)$/;

interface Filter {
  /** Absent where the user must choose. */
  sql?: string;
  reason: string;
}

/** `where`: the lines that hold no stock, though they belong to the order. */
export async function guessLineFilter(sampler: Sampler, lines: ShopTable, toOrder?: Link, stock?: Stock) {
  const status = await readStatus(sampler, lines, [/^((item|line)_)?(status|state)$/]);
  const dropped =
    status?.labels.filter((label) => bestNamed([label], ...CLOSED, /^removed$/).length > 0) ?? [];
  return toEntry('where', [
    ...isNotDeleted(lines).map((sql) => ({
      sql,
      reason: 'A deleted line should have given its stock back already.',
    })),
    ...(status && dropped.length > 0
      ? [
          {
            sql: `(${isIn(status.column.sql, dropped)}) IS NOT TRUE`,
            reason: 'A cancelled line should hold no stock.',
          },
        ]
      : []),
    ...(await withoutDoubles(sampler, lines, stock)),
    ...(toOrder ? ofCurrentRevision(toOrder) : []),
  ]);
}

/** A line with a parent line may repeat it, as a chosen size does, or be a part of it, as in a bundle. */
async function withoutDoubles(sampler: Sampler, lines: ShopTable, stock?: Stock): Promise<Filter[]> {
  const id = primaryKey(lines).at(-1);
  const parent = foreignKeys(lines, lines)[0]?.pairs.at(-1)?.[0] ?? bestNamed(lines.columns, PARENT)[0];
  if (!parent) return [];
  const parentsOnly = parent.kind === 'number' ? isOff(parent) : `${parent.sql} IS NULL`;
  const goods = stock ? fromColumns(stock.link) : [];
  const rows = id ? await sampler.latest(lines, [id, parent, ...goods]) : [];
  const goodsOf = new Map(rows.map(([line, , ...key]) => [line, keyOf(key)]));
  const differs = rows.some(([, above, ...key]) => goodsOf.has(above) && goodsOf.get(above) !== keyOf(key));
  const childrenOnly =
    id &&
    `NOT EXISTS (SELECT 1 FROM ${lines.sql} child WHERE child.${parent.sql} = ${lines.nameSql}.${id.sql})`;
  const other = childrenOnly && `If only the children hold stock, use ${childrenOnly}.`;
  const reason = differs
    ? `Some lines have a parent line (${settingName(parent.name)}) for other goods. If only the parents hold stock, use ${parentsOnly}. If both do, use true.`
    : `A line with a parent line (${settingName(parent.name)}) is taken to repeat it, and is not counted again.`;
  return [{ sql: differs ? undefined : parentsOnly, reason: `${reason} ${other ?? ''}`.trim() }];
}

function ofCurrentRevision(toOrder: Link): Filter[] {
  const { from: lines, to: orders } = toOrder;
  return orders.columns.flatMap((version) => {
    const held = isRevisionOf(toOrder, version);
    if (!held) return [];
    const current = `SELECT o.${version.sql} FROM ${orders.sql} o WHERE ${joinSql(toOrder, lines.nameSql, 'o')}`;
    return {
      sql: `${held.sql} = (${current})`,
      reason: 'Each revision of an order seems to have its own lines.',
    };
  });
}

/** `stockWhere`: the stock rows that count nothing. */
export async function guessStockFilter(
  sampler: Sampler,
  tables: ShopTable[],
  stock: Stock,
): Promise<Entry[]> {
  const { table, keyWhere } = stock;
  const live = keyWhere ? [/\bOR\b/.test(keyWhere) ? `(${keyWhere})` : keyWhere] : isNotDeleted(table);
  const reason = keyWhere
    ? 'The key is unique only among the rows that meet its index condition.'
    : 'A deleted stock row gets nothing back.';
  return toEntry('stockWhere', [
    ...live.map((sql) => ({ sql, reason })),
    ...isTracked(tables, table),
    ...(await isLimited(sampler, stock)),
  ]);
}

/** The flag may be on the stock row, or on the product that it belongs to. */
function isTracked(tables: ShopTable[], stock: ShopTable): Filter[] {
  const flagOf = ({ columns }: ShopTable) =>
    [
      ...bestNamed(columns.filter(isFlag), TRACKED).map(isOn),
      ...bestNamed(columns.filter(isFlag), UNTRACKED).map(isOff),
    ][0];
  const reason = 'An order should take nothing from goods whose stock is not tracked';
  const own = flagOf(stock);
  if (own) return [{ sql: own, reason: `${reason}.` }];
  for (const table of tables) {
    const flag = flagOf(table);
    const link = flag && linkTo(stock, table);
    if (!link) continue;
    const list = (columns: ShopColumn[]) => columns.map(({ sql }) => sql).join(', ');
    const sql = `(${list(fromColumns(link))}) IN (SELECT ${list(toColumns(link))} FROM ${table.sql} WHERE ${flag})`;
    return [{ sql, reason: `${reason}, which ${tableName(table)} tells.` }];
  }
  return [];
}

async function isLimited(sampler: Sampler, { table, counters }: Stock): Promise<Filter[]> {
  const count = counters.available ?? counters.onHand;
  if (!count || (counters.held && !counters.available)) return [];
  const declared = count.initial === '-1' || /-1(?!\d)/.test(count.comment ?? '');
  const negatives = (await sampler.latest(table, [count]))
    .map(([value]) => Number(value))
    .filter((n) => n < 0);
  if (!declared && !(negatives.length > 0 && negatives.every((n) => n === -1))) return [];
  const reason = `-1 in ${settingName(count.name)} is taken to mean unlimited. If it means oversold, remove that condition.`;
  return [{ sql: `${count.sql} <> -1`, reason }];
}

function toEntry(key: string, filters: Filter[]): Entry[] {
  if (filters.length === 0) return [];
  const known = filters.flatMap(({ sql }) => sql ?? []);
  const isWhole = known.length === filters.length;
  const keep = !isWhole && known.length > 0 && `Add AND ${known.join(' AND ')}.`;
  const advice = sentences(...filters.map(({ reason }) => reason), keep);
  return [{ key, value: isWhole ? known.join('\nAND ') : undefined, advice }];
}
