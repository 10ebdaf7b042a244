import { suggest } from '../config/suggest';
import type { Sql } from '../database/database';
import { FatalFinding } from './finding';
import { tableLabel, type BoundColumn, type BoundTable } from '../database/rule/rule';

const PART = String.raw`"(?:[^"]|"")+"|\x60(?:[^\x60]|\x60\x60)+\x60|[^."]+`;
const QUALIFIED = new RegExp(`^(?:(${PART})\\.)?(${PART})$`);

/** Names match as typed, quoted or not; failing that, in any letter case. */
export async function resolveTable(
  sql: Sql,
  subject: string,
  typed: string,
  { views = false } = {},
): Promise<BoundTable> {
  const { catalog, dialect } = sql.backend;
  const tables = await catalog.listTables(sql, { views });
  const [, schema, name = typed] = QUALIFIED.exec(typed.trim()) ?? [];
  const inScope = schema
    ? matching(tables, schema, (table) => table.schema)
    : tables.filter((t) => t.visible);
  const [found, ...others] = matching(inScope, name, (table) => table.name);
  if (!found || others.length > 0) {
    const alike = suggest(
      unquote(name),
      tables.map((table) => table.name),
    );
    const candidates = tables.filter((table) => table.name.toLowerCase() === alike?.toLowerCase());
    throw new FatalFinding(
      subject,
      `the database has no table ${typed}.`,
      candidates.length > 0
        ? `Did you mean ${candidates.map(tableLabel).join(' or ')}?`
        : `Name it as schema.table, and check that DATABASE_URL names the right database.${views ? '' : ' A view cannot be used.'}`,
    );
  }
  const table = {
    ...(await catalog.describeTable(sql, found)),
    sql: `${dialect.identifier(found.schema)}.${dialect.identifier(found.name)}`,
    dialect,
  };
  const refusal = catalog.refuseTable(table);
  if (refusal) throw new FatalFinding(subject, refusal.message, refusal.fix);
  return table;
}

export function resolveColumn(table: BoundTable, subject: string, typed: string): BoundColumn {
  const [found, ...others] = matching(table.columns, typed, (column) => column.name);
  if (found && others.length === 0)
    return { ...found, sql: `${table.sql}.${table.dialect.identifier(found.name)}` };
  const names = table.columns.map((column) => column.name);
  const alike = suggest(unquote(typed), names);
  throw new FatalFinding(
    subject,
    `${tableLabel(table)} has no column ${typed}.`,
    alike ? `Did you mean ${alike}?` : `Its columns are ${names.join(', ')}.`,
  );
}

function matching<T>(candidates: T[], typed: string, nameOf: (candidate: T) => string): T[] {
  const name = unquote(typed);
  const exact = candidates.filter((candidate) => nameOf(candidate) === name);
  return exact.length > 0 ? exact : candidates.filter((c) => nameOf(c).toLowerCase() === name.toLowerCase());
}

function unquote(typed: string): string {
  const [, quote = '', name] = /^(["`])(.*)\1$/s.exec(typed.trim()) ?? [];
  return name?.replaceAll(quote + quote, quote) ?? typed.trim();
}
