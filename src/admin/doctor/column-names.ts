import type { Table } from '../../database/catalog';

const TOKEN =
  /'[^']*'|::\s*[\w."]+(?: with(?:out)? time zone)?|(?:"[^"]+"|`[^`]+`|[\p{L}\d_$]+)\.|"((?:[^"]|"")+)"|`((?:[^`]|``)+)`|([\p{L}_][\p{L}\d_$]*)/gu;

/** The table's columns that a piece of SQL names, outside strings, types and qualifiers. */
export function columnsIn(sql: string, table: Pick<Table, 'columns'>): string[] {
  const names = table.columns.map(({ name }) => name);
  // Postgres reads a bare name in small letters, and MySQL any name without regard to case.
  const inAnyCase = (word?: string) =>
    word && names.includes(word) ? word : names.find((name) => name.toLowerCase() === word);
  const words = [...sql.matchAll(TOKEN)].map(
    ([, quoted, ticked, bare]) =>
      quoted?.replaceAll('""', '"') ?? inAnyCase((ticked?.replaceAll('``', '`') ?? bare)?.toLowerCase()),
  );
  return names.filter((name) => words.includes(name));
}

/** The columns that the assignments of an UPDATE write. */
export function assignedBy(set: string, table: Pick<Table, 'columns'>): string[] {
  const targets = set
    .replace(/'[^']*'/g, "''")
    .match(/(?:^|,)\s*(?:"[^"]+"|`[^`]+`|[^\s",=()]+|\([^()]*\))\s*=/g);
  return columnsIn(targets?.join(' ') ?? '', table);
}
