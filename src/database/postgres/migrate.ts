import { createHash, randomUUID } from 'node:crypto';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { ConfigError } from '../../config/error';
import type { Sql } from '../database';
import { NoAnswerError, serverError } from '../errors';
import { ownTables } from '../own-tables';
import { Connection } from './connection';
import { Address } from './url';

const FOLDER = join(__dirname, '..', '..', '..', 'prisma', 'migrations');

/** Ends the name of a migration beside which the releases before it must not run. Any other only adds. */
const BREAKING = '_breaking';

type Reader = Pick<Sql, 'own' | 'rows'>;

/**
 * The names of the migrations that this version has and the database lacks. Throws a `ConfigError` where the
 * database is too new for this version.
 */
export async function pendingMigrations(sql: Reader): Promise<string[]> {
  const applied = await readApplied(sql);
  const known = knownMigrations();
  const tooNew = applied.filter((name) => name.endsWith(BREAKING) && !known.includes(name));
  if (tooNew.length > 0) {
    throw new ConfigError(
      `The schema ${sql.own.schema} is too new for this version of order-timeout: a later one applied ${tooNew.join(', ')}. ` +
        'Upgrade order-timeout.',
    );
  }
  return known.filter((name) => !applied.includes(name));
}

/** Applies the pending migrations to the namespace's schema in one transaction, and resolves to their names. */
export async function migrate(databaseUrl: string, namespace?: string): Promise<string[]> {
  const own = ownTables(namespace);
  const address = new Address(databaseUrl);
  const connection = await address
    .connect(async () => {
      const opening = new Connection(address.config);
      await opening.connect().catch((error: unknown) => {
        opening.destroy();
        throw error;
      });
      return opening;
    })
    .catch((error: unknown) => {
      throw explain(error, own.schema);
    });
  const sql = { own, rows: async <Row>(text: string) => (await connection.query(text)).rows as Row[] };
  try {
    await beginInTurn(connection, own.schema);
    const pending = await pendingMigrations(sql);
    if (!(await hasHistory(sql))) await createHistory(connection, own.schema);
    for (const name of pending) await apply(connection, own.schema, name);
    await connection.query('COMMIT');
    return pending;
  } catch (error) {
    throw explain(error, own.schema);
  } finally {
    connection.destroy();
  }
}

/** Makes all our tables in a transaction that is going to be rolled back, where no migration has been applied. */
export async function createOwnTables(tx: Sql): Promise<void> {
  const { schema } = tx.own;
  if ((await readApplied(tx)).length > 0)
    throw new ConfigError('Migrations are pending. Run "order-timeout migrate" first.');
  const existing = await tx.rows('SELECT 1 FROM pg_namespace WHERE nspname = $1::text', schema);
  try {
    if (existing.length === 0) await tx.run(`CREATE SCHEMA ${schema}`);
    for (const name of knownMigrations()) await tx.run(inSchema(readScript(name), schema));
  } catch (error) {
    throw explain(error, schema);
  }
}

function knownMigrations(): string[] {
  return readdirSync(FOLDER, { withFileTypes: true })
    .filter((entry) => entry.isDirectory())
    .map(({ name }) => name)
    .sort();
}

function readScript(name: string): string {
  return readFileSync(join(FOLDER, name, 'migration.sql'), 'utf8');
}

/** A script is written for the schema of an installation without a namespace. */
function inSchema(script: string, schema: string): string {
  return script.replace(/\border_timeout\b/g, schema);
}

/** Replicas that start together take turns, and the later ones find nothing to do. */
async function beginInTurn(connection: Connection, schema: string): Promise<void> {
  await connection.query(
    `BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL idle_in_transaction_session_timeout = 10000`,
  );
  await connection.query(`SELECT pg_advisory_xact_lock(hashtext('${schema}.migrate'))`);
}

async function readApplied(sql: Reader): Promise<string[]> {
  if (!(await hasHistory(sql))) return [];
  const rows = await sql.rows<{ name: string }>(
    `SELECT migration_name AS name FROM ${sql.own.schema}._prisma_migrations WHERE finished_at IS NOT NULL ORDER BY 1`,
  );
  return rows.map(({ name }) => name);
}

async function hasHistory(sql: Reader): Promise<boolean> {
  const found = await sql.rows(
    `SELECT 1 FROM pg_tables WHERE schemaname = '${sql.own.schema}' AND tablename = '_prisma_migrations'`,
  );
  return found.length > 0;
}

/** Prisma's own table, so that its CLI can take over. The CLI is not used because it downloads an engine. */
async function createHistory(connection: Connection, schema: string): Promise<void> {
  // Even with IF NOT EXISTS, CREATE SCHEMA needs a grant on the whole database.
  const { rowCount } = await connection.query('SELECT FROM pg_namespace WHERE nspname = $1', [schema]);
  if (rowCount === 0) await connection.query(`CREATE SCHEMA ${schema}`);
  await connection.query(`
    CREATE TABLE ${schema}._prisma_migrations (
      id varchar(36) PRIMARY KEY, checksum varchar(64) NOT NULL, finished_at timestamptz,
      migration_name varchar(255) NOT NULL, logs text, rolled_back_at timestamptz,
      started_at timestamptz NOT NULL DEFAULT now(), applied_steps_count integer NOT NULL DEFAULT 0)`);
}

async function apply(connection: Connection, schema: string, name: string): Promise<void> {
  const script = readScript(name);
  await connection.query(inSchema(script, schema));
  await connection.query(
    `INSERT INTO ${schema}._prisma_migrations (id, checksum, migration_name, finished_at, applied_steps_count)
     VALUES ($1, $2, $3, clock_timestamp(), 1)`,
    [randomUUID(), createHash('sha256').update(script).digest('hex'), name],
  );
}

function explain(error: unknown, schema: string): unknown {
  if (error instanceof ConfigError) return error;
  const answer = serverError(error);
  if (!answer) return new NoAnswerError(error);
  if (answer.code !== '42501') return error;
  return new ConfigError(
    `The migrations cannot be applied: ${answer.message}.\n` +
      `Have an administrator run "CREATE SCHEMA ${schema} AUTHORIZATION <the user in DATABASE_URL>".`,
  );
}
