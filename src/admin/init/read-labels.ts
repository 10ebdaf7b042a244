import { linkTo } from './links';
import { bestNamed } from './names';
import type { Sampler } from './sample-rows';
import type { ShopColumn, ShopTable } from './shop-schema';

/** A value that a status column can hold. */
export interface Label {
  sql: string;
  value: string;
  /** What it means: the value itself, or the word that the column's comment or a table of statuses gives it. */
  name: string;
}

export interface Status {
  column: ShopColumn;
  labels: Label[];
}

/** The first column with such a name. `tables` are searched for one that names its values. */
export async function readStatus(
  sampler: Sampler,
  table: ShopTable,
  patterns: RegExp[],
  tables: ShopTable[] = [],
): Promise<Status | undefined> {
  const [column] = bestNamed(
    table.columns.filter(({ kind }) => ['number', 'text', 'uuid'].includes(kind)),
    ...patterns,
  );
  if (!column) return undefined;
  const meanings = (await lookUp(sampler, table, column, tables)) ?? meaningsIn(column.comment ?? '');
  // In a text column, a comment may number the states without those numbers being stored.
  const explained = column.kind === 'number' || meanings.has(column.initial ?? '') ? meanings.keys() : [];
  const values =
    column.allowed.length > 0
      ? column.allowed
      : [...explained, column.initial ?? [], ...(await sampler.values(table, column))].flat();
  const labels = [...new Set(values)].map((value) => ({
    sql: column.spelling.constant(value),
    value,
    name: meanings.get(value) ?? value,
  }));
  return { column, labels };
}

async function lookUp(sampler: Sampler, table: ShopTable, column: ShopColumn, tables: ShopTable[]) {
  for (const names of bestNamed(tables, /(status|statuses|states?|methods?|types?)$/)) {
    const [held, key] = linkTo(table, names)?.pairs.at(-1) ?? [];
    const [name] = bestNamed(names.columns, /^(code|slug)$/, /(^|_)(name|label|title)$/);
    if (held !== column || !key || !name || name.kind !== 'text') continue;
    const rows = await sampler.latest(names, [key, name], 50);
    return new Map(rows.reverse().map(([value, word]) => [value ?? '', word ?? '']));
  }
  return undefined;
}

export function isIn(columnSql: string, labels: Label[]): string {
  const values = labels.map(({ sql }) => sql).join(', ');
  return labels.length === 1 ? `${columnSql} = ${values}` : `${columnSql} IN (${values})`;
}

export function listLabels(labels: Label[]): string {
  return labels.map(({ sql, value, name }) => (name === value ? sql : `${sql} (${name})`)).join(', ');
}

export function describeLabels({ column, labels }: Status): string {
  return labels.length === 0
    ? `No value of ${column.sql} was found.`
    : `Values of ${column.sql}: ${listLabels(labels)}.`;
}

/** Reads comments such as "0 = unpaid, 1 = paid" and "订单状态：0->待付款；4->已关闭". */
export function meaningsIn(comment: string): Map<string, string> {
  // In "unpaid 0 paid 1" each number would be given the next one's word, so every number must have one.
  const pairs = [...comment.matchAll(/((?<![\p{L}\d])-?\d+|\d+)[\s=:：>.)、-]*(\p{L}[\p{L}_ ]*)?/gu)];
  if (pairs.some(([, , word]) => word === undefined)) return new Map();
  return new Map(pairs.map(([, value = '', word = '']) => [value, word.trim()]));
}
