import type { Sql } from '../../database';
import type { HiddenRows } from '../../rule/hidden-rows-error';
import type { Command } from './names-in-sql';
import { findLockedTables, findSecuredTables, type Policy, type SecuredTable } from './read-catalog';
import type { TableUse } from './table-uses';

export async function findHiddenRows(sql: Sql, uses: TableUse[]): Promise<HiddenRows[]> {
  if (uses.length === 0) return [];
  const tables = new Map<string, { table: SecuredTable; commands: Command[] }>();
  for (const table of await findSecuredTables(sql, uses)) {
    const key = `${table.oid} ${table.role}`;
    const commands = [...(tables.get(key)?.commands ?? []), ...(uses[table.position]?.commands ?? [])];
    tables.set(key, { table, commands });
  }
  return [...tables.values()].flatMap(({ table, commands }) => judge(table, commands));
}

/**
 * The same for the tables that this transaction has used. Their policies cannot have changed since, because
 * that would have had to wait for our locks.
 */
export async function findRowsHiddenSoFar(tx: Sql, known: TableUse[]): Promise<HiddenRows[]> {
  const uses = (await findLockedTables(tx)).flatMap(({ oid, readDirectly }): TableUse[] => {
    const named = known.filter((use) => use.oid === oid);
    if (named.some(({ commands }) => commands.includes('SELECT')) || !readDirectly) return named;
    return [{ oid, role: null, commands: ['SELECT'], doubtful: false }];
  });
  return findHiddenRows(tx, uses);
}

function judge({ label, sql, role, roleSql, policies }: SecuredTable, commands: Command[]): HiddenRows[] {
  // A policy that refuses an INSERT raises an error, so it hides nothing.
  const needed = [...new Set(commands)].filter((command) => command !== 'INSERT');
  const covers = (policy: Policy, command: Command): boolean => [command, 'ALL'].includes(policy.command);
  const restrictive = policies.filter(
    (policy) =>
      !policy.permissive &&
      policy.condition !== null &&
      !allowsAll(policy) &&
      needed.some((command) => covers(policy, command)),
  );
  const message = `row-level security can hide rows of ${label} from ${role}`;
  const bypass = `ALTER ROLE ${roleSql} BYPASSRLS;`;
  if (restrictive.length > 0) {
    const names = restrictive.map(({ name }) => name).join(', ');
    const fix = `Limit ${names} to your application's roles with ALTER POLICY, or run: ${bypass}`;
    return [{ message: `${message}, by the restrictive policy ${names}.`, fix }];
  }
  const missing = needed.filter(
    (command) => !policies.some((each) => each.permissive && allowsAll(each) && covers(each, command)),
  );
  if (missing.length === 0) return [];
  const statements = missing.map((command) => {
    const name = `order_timeout_${command.toLowerCase()}_${role.replace(/\W/g, '_').toLowerCase()}`;
    return `CREATE POLICY ${name} ON ${sql} FOR ${command} TO ${roleSql} USING (true);`;
  });
  return [
    {
      message: `${message}: no policy allows it ${missing.join(' and ')} on all.`,
      fix: `Run: ${statements.join(' ')}`,
    },
  ];
}

function allowsAll({ condition }: Policy): boolean {
  return condition === 'true' || condition === '(1 = 1)';
}
