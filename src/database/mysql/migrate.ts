import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { ConfigError } from '../../config/error';
import { requireUsableServer } from './check-server';
import { Connection } from './connection';
import type { MysqlSql } from './database';
import { mysqlError, throwAsServerError } from './errors';
import { inNamespace, mysqlOwnTables } from './own-tables';
import { bind, EXACT, NOW } from './sql-text';
import { readAddress } from './url';

const FOLDER = join(__dirname, '..', '..', '..', 'prisma', 'mysql', 'migrations');
/** Frees the lock of a replica that froze while it was migrating. */
const IDLE_S = 10;
const STATEMENT_TIMEOUT_MS = 3_600_000;
/** The table, column, index or row is there already. */
const ALREADY_DONE = [1050, 1060, 1061, 1062];
const ACCESS_DENIED = 1142;
/** Ends the name of a migration beside which the releases before it must not run. Any other only adds. */
const BREAKING = '_breaking';

type Reader = Pick<MysqlSql, 'own' | 'rows'>;

/** The names of the migrations that this version has and the database lacks. */
export async function pendingMigrations(sql: Reader, folder = FOLDER): Promise<string[]> {
  const applied = (await hasHistory(sql))
    ? await sql.rows<{ name: string }>(`SELECT name FROM ${sql.own.migrations}`)
    : [];
  const known = readdirSync(folder);
  const tooNew = applied.filter(({ name }) => name.endsWith(BREAKING) && !known.includes(name));
  if (tooNew.length > 0) {
    throw new ConfigError(
      `The tables ${sql.own.schema}_… are too new for this version of order-timeout: a later one applied ` +
        `${tooNew.map(({ name }) => name).join(', ')}. Upgrade order-timeout.`,
    );
  }
  return known.filter((name) => /^\d/.test(name) && !applied.some((row) => row.name === name)).sort();
}

/**
 * Applies the pending migrations, and resolves to their names. MySQL commits each statement of DDL by itself, so
 * one that was cut short is run again from its start. Each statement must therefore add one table, column,
 * index or row, and end with a semicolon at the end of a line.
 */
export async function migrate(databaseUrl: string, namespace?: string, folder = FOLDER): Promise<string[]> {
  const own = mysqlOwnTables(namespace);
  const connection = await Connection.open(readAddress(databaseUrl), {
    statementTimeoutMs: STATEMENT_TIMEOUT_MS,
  }).catch(throwAsServerError);
  const sql: Reader = { own, rows: (text, ...values) => connection.query(bind(text, values)) };
  try {
    await requireUsableServer(sql);
    await takeTurn(sql);
    const pending = await pendingMigrations(sql, folder);
    if (!(await hasHistory(sql))) await createHistory(sql);
    for (const name of pending)
      await apply(sql, name, readFileSync(join(folder, name, 'migration.sql'), 'utf8'));
    return pending;
  } catch (error) {
    const answer = mysqlError(error);
    if (answer?.code !== ACCESS_DENIED) throwAsServerError(error);
    throw new ConfigError(
      `The migrations cannot be applied: ${answer.message}.\n` +
        'Grant the user in DATABASE_URL CREATE, ALTER, INDEX and REFERENCES on this database, ' +
        'or run "order-timeout migrate" once as a user who has them.',
    );
  } finally {
    await connection.close();
  }
}

/** Replicas that start together take turns, and the later ones find nothing to do. The lock ends with the session. */
async function takeTurn(sql: Reader): Promise<void> {
  await sql.rows(`SET wait_timeout = ${IDLE_S}`);
  // The names of these locks are shared by the whole server, and have 64 characters at most.
  const lock = `SELECT 1 FROM DUAL WHERE GET_LOCK(CONCAT('order-timeout ', HEX(CRC32(CONCAT(DATABASE(), $1)))), 10)`;
  while ((await sql.rows(lock, sql.own.schema)).length === 0);
}

async function hasHistory(sql: Reader): Promise<boolean> {
  const found = await sql.rows(
    'SELECT 1 FROM information_schema.tables WHERE table_schema = DATABASE() AND table_name = $1',
    sql.own.migrations,
  );
  return found.length > 0;
}

async function createHistory(sql: Reader): Promise<void> {
  await sql.rows(
    `CREATE TABLE ${sql.own.migrations} (name VARCHAR(255) PRIMARY KEY, finished_at DATETIME(6) NOT NULL)
     ENGINE = InnoDB ROW_FORMAT = DYNAMIC CHARACTER SET utf8mb4 ${EXACT}`,
  );
}

async function apply(sql: Reader, name: string, script: string): Promise<void> {
  for (const statement of inNamespace(script, sql.own).split(/;\s*$/m)) {
    if (statement.trim() === '') continue;
    await sql.rows(statement).catch((error: unknown) => {
      if (!ALREADY_DONE.includes(mysqlError(error)?.code ?? 0)) throw error;
    });
  }
  await sql.rows(`INSERT INTO ${sql.own.migrations} (name, finished_at) VALUES ($1, ${NOW})`, name);
}
