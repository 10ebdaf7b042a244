import type { Release } from '../database/rule/rule';

/**
 * How many of the first `then` statements can run before the release with the same result, so that no stock row is
 * locked while they work or wait. In doubt a statement runs after it, as its author expects.
 */
export function countIndependent(statements: string[], releases: Release[], opaque: Set<string>): number {
  const stockNames = releases.map(({ stock }) => stock.name.toLowerCase());
  const releaseReadsMore = releases.some(
    (release) =>
      opaque.has(release.stock.name.toLowerCase()) ||
      mentions([release.set, release.stockWhere].join(' '), ['select', ...opaque]),
  );
  if (releaseReadsMore) return 0;
  const names = releases.length > 0 ? [...stockNames, ...opaque] : [];
  const first = statements.findIndex((statement) => mentions(statement, names));
  return first < 0 ? statements.length : first;
}

/** Strings count too, since the body of a DO block is one. */
function mentions(sql: string, names: string[]): boolean {
  const text = sql.toLowerCase();
  const words = new Set(text.match(/[\p{L}\p{N}_]+/gu));
  return names.some((name) => (/^[\p{L}\p{N}_]+$/u.test(name) ? words.has(name) : text.includes(name)));
}
