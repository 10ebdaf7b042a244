import type { Sql } from '../database/database';
import type { Release } from './rule';

/** The views, routines, and tables with triggers, rules or partitions: SQL that names one may touch any table. */
export async function readOpaqueNames(sql: Sql): Promise<Set<string>> {
  const rows = await sql.rows<{ name: string }>(
    `SELECT lower(relname) AS name FROM pg_class c
     WHERE relkind IN ('r', 'p', 'v', 'f') AND relnamespace <> 'pg_catalog'::regnamespace
       AND (relkind <> 'r' OR relhasrules OR relispartition OR relhassubclass
            OR EXISTS (SELECT FROM pg_trigger WHERE tgrelid = c.oid AND NOT tgisinternal))
     UNION
     SELECT lower(proname) FROM pg_proc
     WHERE pronamespace <> 'pg_catalog'::regnamespace AND provolatile <> 'i'`,
  );
  return new Set(rows.map(({ name }) => name));
}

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
