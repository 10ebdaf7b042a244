import { literal } from '../../database/sql-text';
import { isNumber, type ShopColumn, type ShopTable } from './read-schema';
import type { Sampler } from './sample-rows';

/** A value that a status column can hold. */
export interface Label {
  sql: string;
  /** What it means: the value itself or, for a number, the word that the column's comment gives it. */
  name: string;
}

/** From the column's enum or check constraint; failing those, from its rows, default and comment. */
export async function readLabels(sampler: Sampler, table: ShopTable, column: ShopColumn): Promise<Label[]> {
  if (isNumber(column)) {
    const meanings = meaningsIn(column.comment ?? '');
    const initial = /^\(?'?(-?\d+)\b/.exec(column.default ?? '')?.slice(1) ?? [];
    const values = new Set([...meanings.keys(), ...initial, ...(await sampler.values(table, column))]);
    return [...values].map((value) => ({ sql: value, name: meanings.get(value) ?? value }));
  }
  const allowed = column.enumLabels ?? stringsIn(column.checks?.find(isListOfValues) ?? '');
  const values =
    allowed.length > 0
      ? allowed
      : [...stringsIn(column.default ?? ''), ...(await sampler.values(table, column))];
  return [...new Set(values)].map((value) => ({ sql: literal(value).trim(), name: value }));
}

export function isIn(columnSql: string, labels: Label[]): string {
  const values = labels.map(({ sql }) => sql).join(', ');
  return labels.length === 1 ? `${columnSql} = ${values}` : `${columnSql} IN (${values})`;
}

export function describeLabels(column: ShopColumn, labels: Label[]): string {
  if (labels.length === 0) return `No value of ${column.sql} was found.`;
  const values = labels.map(({ sql, name }) => (isNumber(column) && name !== sql ? `${sql} (${name})` : sql));
  return `Values of ${column.sql}: ${values.join(', ')}.`;
}

function isListOfValues(check: string): boolean {
  return check.includes('= ANY') && !check.includes('NOT (');
}

function stringsIn(sql: string): string[] {
  return [...sql.matchAll(/'((?:[^']|'')*)'/g)].map(([, text = '']) => text.replaceAll("''", "'"));
}

/** Reads comments such as "0 = unpaid, 1 = paid" and "订单状态：0->待付款；4->已关闭". */
function meaningsIn(comment: string): Map<string, string> {
  // In "unpaid 0 paid 1" each number would be given the next one's word, so every number must have one.
  const pairs = [...comment.matchAll(/((?<![\p{L}\d])-?\d+|\d+)[\s=:：>.)、-]*(\p{L}[\p{L}_ ]*)?/gu)];
  if (pairs.some(([, , word]) => word === undefined)) return new Map();
  return new Map(pairs.map(([, value = '', word = '']) => [value, word.trim()]));
}
