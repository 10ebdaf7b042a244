import type { ServerFacts } from '../../checks';
import type { Sql } from '../../database';
import { readServer, refuseServer } from '../check-server';
import { identifier, literal } from '../sql-text';

const TO_MIGRATE = ['SELECT', 'INSERT', 'UPDATE', 'DELETE', 'CREATE', 'ALTER', 'INDEX', 'REFERENCES'];

export async function describeServer(sql: Sql): Promise<ServerFacts> {
  const server = await readServer(sql);
  const user = await readUser(sql);
  const [session] = await sql.rows<{ name: string; locked: number }>(
    'SELECT CAST(DATABASE() AS CHAR) AS name, (@@read_only OR @@innodb_read_only) + 0e0 AS locked',
  );
  const name = session?.name ?? '';
  const granted = await readGrants(sql, name);
  const lacking = granted.includes('ALL PRIVILEGES')
    ? []
    : TO_MIGRATE.filter((each) => !granted.includes(each));
  return {
    version: `${server.product} ${server.version}`,
    user,
    readOnly: Boolean(session?.locked),
    refusal: refuseServer(server),
    grantToMigrate:
      lacking.length > 0 ? `GRANT ${lacking.join(', ')} ON ${identifier(name)}.* TO ${user};` : undefined,
  };
}

/** The account that the login matched, as GRANT takes it. */
export async function readUser(sql: Sql): Promise<string> {
  const [row] = await sql.rows<{ account: string }>('SELECT CAST(CURRENT_USER() AS CHAR) AS account');
  const [, user = '', host = ''] = /^(.*)@(.*)$/s.exec(row?.account ?? '') ?? [];
  return `${literal(user)}@${literal(host)}`;
}

/** The privileges on the whole database. Unlike the catalog, SHOW GRANTS includes those of the user's roles. */
async function readGrants(sql: Sql, database: string): Promise<string[]> {
  const lines = await sql.rows<Record<string, string>>('SHOW GRANTS');
  return lines.flatMap((line) => {
    const [, privileges, pattern = '%'] =
      /^GRANT ([A-Z_, ]+) ON (?:\*|[`"](.*?)[`"])\.\* TO /s.exec(Object.values(line).join()) ?? [];
    return privileges && asRegExp(pattern).test(database) ? privileges.split(/, ?/) : [];
  });
}

/** A grant names its databases as LIKE does. */
function asRegExp(pattern: string): RegExp {
  const parts = pattern.replace(/\\+[_%]|[^]/gu, (part) => {
    if (part === '%' || part === '_') return part === '%' ? '.*' : '.';
    return part.replace(/^\\+(?=.)/, '').replace(/[\\^$.*+?()[\]{}|]/, '\\$&');
  });
  return new RegExp(`^${parts}$`, 'su');
}
