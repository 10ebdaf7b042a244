import { outline } from '../../config/sql-text';
import type { Scan } from '../../database/checks';
import type { BoundTable } from '../../database/rule/rule';
import { termsOf } from '../../rules/plain-part';
import { columnsIn } from './column-names';

const HARMLESS_BEFORE_BRACKET = /\b(and|or|not|in|any|all|coalesce|nullif|least|greatest|lower|upper)\s*\(/gi;
const UNFIT = /[\p{L}\d_]\s*\(|::|[+*/%]|-(?![\d>])|\b(select|at|current_\w+|localtime\w*)\b/iu;

/** It does not move with time, and no row can make it raise: in an index, that would fail the shop's own writes. */
export function isIndexable(sql: string): boolean {
  const uncast = sql.replace(/'::[\w."]+/g, "'");
  return !UNFIT.test(outline(uncast).replace(HARMLESS_BEFORE_BRACKET, ' (')) && !/'(now|today)'/i.test(sql);
}

/** The terms of a condition that an index's predicate may hold, to be joined by AND. */
export function indexableTerms(condition = ''): string[] {
  return termsOf(condition.replace(/\s*\n\s*/g, ' '))
    .filter((term) => term !== '' && isIndexable(term))
    .map((term) => (/\bor\b/i.test(outline(term)) ? `(${term})` : term));
}

/**
 * The columns by which a scan descends its index, and those of the key that follows. A plan also lists conditions
 * on keys after a gap or a range, which spare it no entry.
 */
export function searchedColumns(
  { keys, condition }: NonNullable<Scan['index']>,
  table: Pick<BoundTable, 'columns'>,
  ranges: string[] = [],
): { searched: string[]; next: string[] } {
  const conditioned = columnsIn(condition, table);
  const searched: string[] = [];
  for (const key of keys) {
    const names = columnsIn(key, table);
    if (!names.every((name) => conditioned.includes(name))) return { searched, next: names };
    searched.push(...names);
    if (names.some((name) => ranges.includes(name))) break;
  }
  return { searched, next: [] };
}

const PINNING = /^(?:not\s+)?[^\s=<>!()]+\s*(?:$|=|is\s+(?:null|true|false)\b|in\s*\()/i;

/** The columns that these terms hold to a few values, so that an index can go on to its next key. */
export function pinnedColumns(terms: string[], table: Pick<BoundTable, 'columns'>): string[] {
  const named = terms
    .filter((term) => PINNING.test(term) && !term.includes('->'))
    .map((term) => columnsIn(term, table));
  return [...new Set(named.filter((names) => names.length === 1).flat())];
}
