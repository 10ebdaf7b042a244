import type { Settings } from '../../config/settings';
import type { Database } from '../../database/database';
import { describeError, isUnavailable, serverError } from '../../database/errors';
import { ruleDefinitions } from '../../presets/load-rules';
import type { Finding } from '../../rules/finding';
import { checkRules } from './check-rules';
import { checkSharing } from './check-sharing';

const OLDEST_VERSION = 15;
const subject = 'postgres';

interface Server {
  version: number;
  user: string;
  readOnly: boolean;
  /** Whether the user may create our tables: in our schema, or else the schema itself. */
  mayMigrate: boolean;
}

export async function checkPostgres(
  db: Database,
  settings: Settings,
  amqpUrls: string[] | undefined,
): Promise<Finding[]> {
  try {
    const [server] = await db.rows<Server>(
      `SELECT current_setting('server_version_num')::int / 10000 AS version, quote_ident(current_user) AS user,
              current_setting('transaction_read_only')::bool AS "readOnly",
              coalesce((SELECT has_schema_privilege(oid, 'CREATE') FROM pg_namespace WHERE nspname = $1),
                       has_database_privilege(current_database(), 'CREATE')) AS "mayMigrate"`,
      db.own.schema,
    );
    const pending = await db.pendingMigrations();
    const { rules, findings } = await checkRules(db, settings, pending.length === 0);
    const allBound = rules.length === ruleDefinitions(db, settings).length;
    return [
      checkServer(server as Server),
      checkMigrations(server as Server, db.own.schema, pending),
      ...findings,
      ...(await checkSharing(db, { settings, rules: allBound ? rules : undefined, amqpUrls })),
    ];
  } catch (error) {
    if (!isUnavailable(error) && !serverError(error)) throw error;
    const fix = isUnavailable(error)
      ? "Check DATABASE_URL's host, port, user, password and database, and that Postgres is running."
      : `Check that the user in DATABASE_URL owns the schema ${db.own.schema}, and that no table is locked.`;
    return [{ level: 'fatal', subject, message: `${describeError(error)}.`, fix }];
  }
}

function checkServer({ version, user, readOnly }: Server): Finding {
  if (version < OLDEST_VERSION) {
    return {
      level: 'fatal',
      subject,
      message: `it is version ${version}.`,
      fix: `Use ${OLDEST_VERSION} or later.`,
    };
  }
  if (readOnly)
    return {
      level: 'fatal',
      subject,
      message: 'it is read-only.',
      fix: 'Point DATABASE_URL at the primary.',
    };
  return { level: 'ok', subject, message: `connected to version ${version} as ${user}.` };
}

function checkMigrations({ user, mayMigrate }: Server, schema: string, pending: string[]): Finding {
  if (pending.length === 0) return { level: 'ok', subject, message: 'the migrations are applied.' };
  if (mayMigrate)
    return { level: 'ok', subject, message: `"serve" will apply the migrations ${pending.join(', ')}.` };
  return {
    level: 'fatal',
    subject,
    message: `migrations are pending, and ${user} may not apply them.`,
    fix: `Have an administrator run: CREATE SCHEMA IF NOT EXISTS ${schema}; GRANT ALL ON SCHEMA ${schema} TO ${user};`,
  };
}
