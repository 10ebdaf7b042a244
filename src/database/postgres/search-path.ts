import { literal } from '../sql-text';

interface Scope {
  shopSchema: string | undefined;
}

/** Whether a schema is that of some namespace. The name alone would also fit a shop's `order_timeout_demo`. */
function isOwnSchema(nameSql: string): string {
  return `(${nameSql} ~ '^order_timeout(_|$)' AND (${nameSql} = 'order_timeout' OR EXISTS (
    SELECT FROM pg_class ot_class JOIN pg_namespace ot_schema ON ot_schema.oid = ot_class.relnamespace
    WHERE ot_class.relname = 'rule_states' AND ot_schema.nspname = ${nameSql})))`;
}

/**
 * SQL for the schemas in which the shop's names are looked for. That is the user's search path without our own
 * schemas: a role named like one has it first, and `orders` or `payments` would then mean the bundled shop's.
 * Where `?schema=` names another than the first, it stands alone, so that no name falls through to a table of
 * some other application.
 */
export function shopSchemas({ shopSchema }: Scope): string {
  const path = `ARRAY(SELECT name FROM unnest(current_schemas(false)) name WHERE NOT ${isOwnSchema('name')})`;
  if (shopSchema === undefined) return path;
  const named = `${literal(shopSchema)}::name`;
  return `(SELECT CASE WHEN path[1] = ${named} OR ${isOwnSchema(named)} THEN path ELSE ARRAY[${named}] END
           FROM (SELECT ${path} AS path OFFSET 0) paths)`;
}

/** It lasts for the transaction only, so it holds behind a transaction pooler. */
export function useShopSchemas(scope: Scope): string {
  return `SELECT set_config('search_path', coalesce(string_agg(quote_ident(name), ','), ''), true)
          FROM unnest(${shopSchemas(scope)}) name`;
}
