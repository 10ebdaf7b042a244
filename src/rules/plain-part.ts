import { outline } from '../config/sql-text';
import type { Dialect } from '../database/dialect';

const NAME = String.raw`(?:[\p{L}_][\p{L}\d_$]*|"(?:[^"]|"")+"|\x60[^\x60]+\x60)`;
const COLUMN = String.raw`${NAME}(?:\.${NAME}){0,2}`;
const VALUE = String.raw`(?:-?\d+(?:\.\d+)?|true|false|'(?:[^']|'')*'(?:::${COLUMN})?)`;
const COMPARISON = String.raw`\s*(?:=|<>|!=|<=?|>=?)\s*${VALUE}|\s+IS\s+(?:NOT\s+)?(?:NULL|TRUE|FALSE)`;
const LIST = String.raw`\s+(?:NOT\s+)?IN\s*\(\s*${VALUE}(?:\s*,\s*${VALUE})*\s*\)`;
const PLAIN = new RegExp(String.raw`^(?:NOT\s+)?${COLUMN}(?:${COMPARISON}|${LIST})?$`, 'iu');

/**
 * The terms of a condition that only compare a column with constants, joined by AND; empty if there are none.
 * They hold wherever the condition does, no row can make them raise, and they are what an index serves.
 */
export function plainPart(condition: string, dialect?: Dialect): string {
  return termsOf(condition, dialect)
    .filter((term) => PLAIN.test(term))
    .join(' AND ');
}

/** What must all hold for the condition to hold: its parts between the ANDs that nothing encloses. */
export function termsOf(typed: string, dialect?: Dialect): string[] {
  const condition = typed.trim();
  // A column named `end` would hide each later OR.
  if (!isWhole(condition)) return [condition];
  const terms: string[] = [];
  let start = 0;
  let inBetween = false;
  for (const { 0: word, index } of condition.matchAll(/\b(?:and|or|xor|between)\b|\|\|/gi)) {
    if (!isWhole(condition.slice(0, index))) continue;
    if ((dialect?.disjunctions ?? ['OR']).includes(word.toUpperCase())) return [condition];
    if (!/and|between/i.test(word)) continue;
    if (/and/i.test(word) && !inBetween) {
      terms.push(condition.slice(start, index));
      start = index + word.length;
    }
    inBetween = /between/i.test(word);
  }
  if (terms.length > 0) return [...terms, condition.slice(start)].flatMap((term) => termsOf(term, dialect));
  const inner = /^\((?!\s*(?:select|with|values|table)\b)(.*)\)$/is.exec(condition)?.[1];
  return inner !== undefined && isWhole(inner) ? termsOf(inner, dialect) : [condition];
}

/** It ends outside every string, comment, bracket and CASE. */
function isWhole(sql: string): boolean {
  const bare = outline(sql);
  let depth = 0;
  for (const [mark] of bare.matchAll(/[()[\]]|\b(?:case|end)\b/gi)) {
    depth += /[([]|case/i.test(mark) ? 1 : -1;
    if (depth < 0) return false;
  }
  return depth === 0 && !/['"`]|\/\*|\$\w*\$/.test(bare);
}
