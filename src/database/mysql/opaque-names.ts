import type { Sql } from '../database';

/** The views, routines and tables with triggers. For a user from whom triggers are hidden, any table may have one. */
export async function readOpaqueNames(sql: Sql): Promise<Set<string>> {
  const rows = await sql.rows<{ name: string }>(
    `SELECT CAST(table_name AS CHAR) AS name FROM information_schema.tables
     WHERE table_schema NOT IN ('information_schema', 'performance_schema', 'mysql', 'sys')
       AND (table_type = 'VIEW' OR NOT $1)
     UNION SELECT CAST(routine_name AS CHAR) FROM information_schema.routines WHERE routine_schema <> 'sys'
     UNION SELECT CAST(event_object_table AS CHAR) FROM information_schema.triggers`,
    await seesTriggers(sql),
  );
  return new Set(rows.map(({ name }) => name.toLowerCase()));
}

/** SHOW GRANTS, unlike the catalog, includes the active roles. */
async function seesTriggers(sql: Sql): Promise<boolean> {
  const [current] = await sql.rows<{ name: string }>('SELECT CAST(DATABASE() AS CHAR) AS name');
  const grants = await sql.rows<Record<string, string>>('SHOW GRANTS');
  return grants.some((row) => {
    const [, scope] =
      /^GRANT .*\b(?:ALL PRIVILEGES|TRIGGER)\b.* ON (\S+)\.\* TO /.exec(Object.values(row).join()) ?? [];
    return scope !== undefined && ['*', current?.name].includes(scope.replace(/[`"\\]/g, ''));
  });
}
