import type { ServerFacts } from '../../checks';
import type { Sql } from '../../database';

const OLDEST_VERSION = 15;

interface Server {
  version: number;
  user: string;
  readOnly: boolean;
  /** Whether the user may create our tables: in our schema, or else the schema itself. */
  mayMigrate: boolean;
}

export async function describeServer(sql: Sql): Promise<ServerFacts> {
  const { schema } = sql.own;
  const [server] = await sql.rows<Server>(
    `SELECT current_setting('server_version_num')::int / 10000 AS version, quote_ident(current_user) AS user,
            current_setting('transaction_read_only')::bool AS "readOnly",
            coalesce((SELECT has_schema_privilege(oid, 'CREATE') FROM pg_namespace WHERE nspname = $1),
                     has_database_privilege(current_database(), 'CREATE')) AS "mayMigrate"`,
    schema,
  );
  const { version, user, readOnly, mayMigrate } = server as Server;
  return {
    version: `version ${version}`,
    user,
    readOnly,
    refusal:
      version < OLDEST_VERSION
        ? { message: `it is version ${version}.`, fix: `Use ${OLDEST_VERSION} or later.` }
        : undefined,
    grantToMigrate: mayMigrate
      ? undefined
      : `CREATE SCHEMA IF NOT EXISTS ${schema}; GRANT ALL ON SCHEMA ${schema} TO ${user};`,
  };
}
