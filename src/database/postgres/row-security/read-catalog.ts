import type { Sql } from '../../database';
import type { Command, Name } from './names-in-sql';

export interface Relation {
  /** Of the name that found it, from 0. */
  position: number;
  oid: number;
  /** Of a view. */
  query: string | null;
  /** As whom a view reads its tables, unless that is its caller. */
  runsAs: string | null;
  triggers: (Routine & { commands: Command[] })[];
}

export interface Routine {
  oid: number;
  body: string;
  /** The owner of one with SECURITY DEFINER. */
  runsAs: string | null;
}

export interface Policy {
  name: string;
  command: Command | 'ALL';
  permissive: boolean;
  /** Its USING expression. */
  condition: string | null;
}

/** A table whose row-level security applies to a role, with the policies for that role. */
export interface SecuredTable {
  oid: number;
  label: string;
  sql: string;
  role: string;
  roleSql: string;
  policies: Policy[];
}

export interface LockedTable {
  oid: number;
  /** The session's role may have read it by itself: not as a partition, nor for a foreign key or a policy. */
  readDirectly: boolean;
}

const NAMES = `ROWS FROM (json_to_recordset($1::json) AS (schema text, name text)) WITH ORDINALITY wanted(schema, name, position)`;
const ROUTINE = `p.oid::int8::float8 AS oid, coalesce(pg_get_function_sqlbody(p.oid), p.prosrc) AS body,
                 CASE WHEN p.prosecdef THEN pg_get_userbyid(p.proowner)::text END AS "runsAs"`;

/** A function can have its own search path, so a name that is not on ours stands for every relation of that name. */
export function findRelations(sql: Sql, names: Name[]): Promise<Relation[]> {
  return sql.rows(
    `SELECT position::int - 1 AS position, c.oid::int8::float8 AS oid,
            CASE WHEN c.relkind = 'v' THEN pg_get_viewdef(c.oid) END AS query,
            CASE WHEN NOT EXISTS (SELECT FROM pg_options_to_table(c.reloptions)
                                  WHERE CASE WHEN option_name = 'security_invoker' THEN option_value::bool END)
                 THEN pg_get_userbyid(c.relowner)::text END AS "runsAs",
            (SELECT coalesce(json_agg(found), '[]') FROM (
               SELECT ${ROUTINE}, ARRAY(SELECT command FROM (VALUES (4, 'INSERT'), (8, 'DELETE'), (16, 'UPDATE')) bits(flag, command)
                                        WHERE t.tgtype & flag <> 0) AS commands
               FROM pg_trigger t JOIN pg_proc p ON p.oid = t.tgfoid
               WHERE t.tgrelid = c.oid AND NOT t.tgisinternal AND t.tgenabled <> 'D') found) AS triggers
     FROM ${NAMES} JOIN pg_class c ON c.relname = wanted.name::name JOIN pg_namespace n ON n.oid = c.relnamespace
     WHERE c.relkind IN ('r', 'p', 'v') AND n.nspname <> 'pg_catalog'
       AND coalesce(n.nspname = wanted.schema, c.oid = to_regclass(quote_ident(wanted.name)), true)`,
    JSON.stringify(names),
  );
}

export function findRoutines(sql: Sql, names: Name[]): Promise<Routine[]> {
  return sql.rows(
    `SELECT ${ROUTINE} FROM ${NAMES} JOIN pg_proc p ON p.proname = wanted.name::name
     JOIN pg_namespace n ON n.oid = p.pronamespace JOIN pg_language l ON l.oid = p.prolang
     WHERE n.nspname <> 'pg_catalog' AND l.lanname NOT IN ('c', 'internal') AND coalesce(n.nspname = wanted.schema, true)`,
    JSON.stringify(names),
  );
}

/** The tables with row-level security that this transaction has used, by whatever way: each use leaves a lock. */
export function findLockedTables(sql: Sql): Promise<LockedTable[]> {
  return sql.rows(
    `WITH locked AS MATERIALIZED (
       SELECT relation, bool_or(mode = 'AccessShareLock') AS read FROM pg_locks
       WHERE pid = pg_backend_pid() AND locktype = 'relation' GROUP BY relation)
     SELECT c.oid::int8::float8 AS oid,
            read AND has_any_column_privilege(c.oid, 'SELECT')
            AND NOT EXISTS (SELECT FROM pg_inherits WHERE inhrelid = c.oid AND inhparent IN (SELECT relation FROM locked))
            AND NOT EXISTS (SELECT FROM pg_depend d JOIN pg_policy p ON p.oid = d.objid
                            WHERE d.classid = 'pg_policy'::regclass AND d.refclassid = 'pg_class'::regclass
                              AND d.refobjid = c.oid AND p.polrelid <> c.oid
                              AND p.polrelid IN (SELECT relation FROM locked)) AS "readDirectly"
     FROM locked JOIN pg_class c ON c.oid = relation WHERE c.relrowsecurity`,
  );
}

/** A role of `null` is the session's. Superusers, BYPASSRLS and, unless it is forced, owners are exempt. */
export function findSecuredTables(
  sql: Sql,
  uses: { oid: number; role: string | null }[],
): Promise<(SecuredTable & { position: number })[]> {
  return sql.rows(
    `SELECT position::int - 1 AS position, c.oid::int8::float8 AS oid, n.nspname || '.' || c.relname AS label,
            format('%I.%I', n.nspname, c.relname) AS sql, r.rolname::text AS role, quote_ident(r.rolname) AS "roleSql",
            (SELECT coalesce(json_agg(json_build_object(
                      'name', quote_ident(polname), 'permissive', polpermissive, 'condition', pg_get_expr(polqual, polrelid),
                      'command', CASE polcmd WHEN 'r' THEN 'SELECT' WHEN 'a' THEN 'INSERT' WHEN 'w' THEN 'UPDATE'
                                             WHEN 'd' THEN 'DELETE' ELSE 'ALL' END)), '[]')
             FROM pg_policy WHERE polrelid = c.oid AND EXISTS (
               SELECT FROM unnest(polroles) named WHERE CASE WHEN named = 0 THEN true ELSE pg_has_role(r.oid, named, 'USAGE') END)) AS policies
     FROM ROWS FROM (json_to_recordset($1::json) AS (oid oid, role name)) WITH ORDINALITY used(oid, role, position)
     JOIN pg_class c ON c.oid = used.oid JOIN pg_namespace n ON n.oid = c.relnamespace
     JOIN pg_roles r ON r.rolname = coalesce(used.role, current_user)
     WHERE c.relrowsecurity AND NOT r.rolsuper AND NOT r.rolbypassrls
       AND (c.relforcerowsecurity OR NOT pg_has_role(r.oid, c.relowner, 'USAGE'))`,
    JSON.stringify(uses.map(({ oid, role }) => ({ oid, role }))),
  );
}
