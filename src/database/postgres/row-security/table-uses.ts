import type { Sql } from '../../database';
import type { Rule } from '../../rule/rule';
import { functionsIn, relationsIn, type Command } from './names-in-sql';
import { findRelations, findRoutines } from './read-catalog';

/** One way in which a rule reaches a table. */
export interface TableUse {
  oid: number;
  /** Whose policies apply: the owner of a view or function on the way, or `null` for the session's role. */
  role: string | null;
  commands: Command[];
  /** By a trigger, which may not run, or by a name that may mean something else. */
  doubtful: boolean;
}

interface Code {
  text: string;
  /** As whom it calls functions. */
  caller: string | null;
  /** As whom it reads tables, which differs inside a view. */
  reader: string | null;
  /** What is done to a view is done to its tables. */
  commands: Command[];
  doubtful: boolean;
}

/** The settings that hold SQL, at any depth of a rule. */
const SQL_KEYS = ['when', 'done', 'set', 'then', 'sql', 'where', 'stockWhere', 'data'];

/** Follows the rule's SQL through views, functions and triggers, as far as their text names tables. */
export async function findTableUses(sql: Sql, rule: Rule): Promise<TableUse[]> {
  const uses: TableUse[] = [];
  const seen = new Set<string>();
  const pending = [body(sqlOf(rule), null, false)];
  for (const code of pending) {
    if (seen.has(JSON.stringify(code))) continue;
    seen.add(JSON.stringify(code));
    const names = relationsIn(code.text);
    for (const { position, oid, query, runsAs, triggers } of await findRelations(sql, names)) {
      const commands = [...new Set([...(names[position]?.commands ?? []), ...code.commands])].sort();
      const doubtful = code.doubtful || (names[position]?.doubtful ?? false);
      if (query === null) uses.push({ oid, role: code.reader, commands, doubtful });
      else pending.push({ ...code, text: query, reader: runsAs ?? code.caller, commands, doubtful });
      for (const trigger of triggers.filter((each) => each.commands.some((on) => commands.includes(on)))) {
        pending.push(body(trigger.body, trigger.runsAs ?? code.caller, true));
      }
    }
    for (const routine of await findRoutines(sql, functionsIn(code.text))) {
      pending.push(body(routine.body, routine.runsAs ?? code.caller, code.doubtful));
    }
  }
  return uses;
}

function body(text: string, role: string | null, doubtful: boolean): Code {
  return { text, caller: role, reader: role, commands: [], doubtful };
}

function sqlOf({ table, releases, action, definition }: Rule): string {
  return [
    `${action.type === 'call' ? 'FROM' : 'UPDATE'} ${table.sql}`,
    ...releases.flatMap(({ lines, stock }) => [`FROM ${lines.sql}`, `UPDATE ${stock.sql}`]),
    ...textsIn(definition, false),
  ].join(';\n');
}

function textsIn(value: unknown, isSql: boolean): string[] {
  if (typeof value === 'string') return isSql ? [value] : [];
  if (typeof value !== 'object' || value === null) return [];
  return Object.entries(value).flatMap(([key, inner]) => textsIn(inner, isSql || SQL_KEYS.includes(key)));
}
