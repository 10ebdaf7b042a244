// The run's own way to the database: the plain drivers, and none of the product's code.
import PQueue from 'p-queue';
import { Client, type QueryResult } from 'pg';
import { connectMysql, createDatabase, createMysqlDatabase } from '../../../scripts/servers';
import type { DatabaseKind, Servers } from './servers';

const CONNECTIONS = 30;
/** A statement of the shop's that waits this long for a lock fails. */
export const LOCK_TIMEOUT_S = 12;

interface Connection {
  /** Resolves to the rows of all its statements. */
  query(text: string, values?: unknown[]): Promise<unknown[]>;
  destroy(): void;
}

export type Failure = 'deadlock' | 'lock timeout' | 'duplicate';

interface Driver {
  product: string;
  createDatabase(serverUrl: string): Promise<{ url: string }>;
  connect(url: string): Promise<Connection>;
  failures: Record<string, Failure>;
  /** Before the names of the service's tables. */
  own: string;
  instant: string;
  now: string;
  epochMs: (instant: string) => string;
  sleep: (ms: number) => string;
  /** Of a row of history. MySQL keeps no commit times, so there it is the time that the service wrote. */
  committedAt: string;
}

// Faults break these connections, and a query under way rejects with the same error.
const ignore = () => undefined;

const DRIVERS: Record<DatabaseKind, Driver> = {
  postgres: {
    product: 'Postgres',
    createDatabase,
    async connect(url) {
      const options = `-c lock_timeout=${LOCK_TIMEOUT_S}s -c timezone=UTC`;
      const client = new Client({ connectionString: url, options }).on('error', ignore);
      await client.connect();
      return {
        query: async (text, values) =>
          [await client.query(text, values)].flat().flatMap(({ rows }: QueryResult<object>) => rows),
        destroy: () => void client.end(),
      };
    },
    failures: { '40P01': 'deadlock', '55P03': 'lock timeout', '23505': 'duplicate' },
    own: 'order_timeout.',
    instant: 'timestamptz',
    now: 'clock_timestamp()',
    epochMs: (instant) => `(extract(epoch FROM ${instant}) * 1000)::float8`,
    sleep: (ms) => `DO 'BEGIN PERFORM pg_sleep(${ms / 1000}); END'`,
    committedAt: 'pg_xact_commit_timestamp(xmin)',
  },
  mysql: {
    product: 'MySQL',
    createDatabase: createMysqlDatabase,
    async connect(url) {
      const connection = await connectMysql(url);
      await connection.query(`SET innodb_lock_wait_timeout = ${LOCK_TIMEOUT_S}, time_zone = '+00:00'`);
      return {
        query: async (text, values) =>
          [await connection.query<object[]>(text, values)].flat(2).filter((row) => !('affectedRows' in row)),
        destroy: () => connection.destroy(),
      };
    },
    failures: {
      ER_LOCK_DEADLOCK: 'deadlock',
      ER_LOCK_WAIT_TIMEOUT: 'lock timeout',
      ER_DUP_ENTRY: 'duplicate',
    },
    own: 'order_timeout_',
    instant: 'datetime(3)',
    now: 'utc_timestamp(3)',
    epochMs: (instant) => `timestampdiff(microsecond, '1970-01-01', ${instant}) / 1e3`,
    sleep: (ms) => `DO sleep(${ms / 1000})`,
    committedAt: 'fired_at',
  },
};

/** A literal that both databases read as this instant. */
export function instantAt(ms: number): string {
  return `'${new Date(ms).toISOString().slice(0, -1)}'`;
}

/** A new database. */
export async function openDatabase({ kind, databaseServer }: Servers) {
  const driver = DRIVERS[kind];
  const { url } = await driver.createDatabase(databaseServer.url);
  const slots = new PQueue({ concurrency: CONNECTIONS });
  const idle: Connection[] = [];

  /** A connection that fails is ended, and its transaction with it. The others may be dead too. */
  async function query(text: string, values?: unknown[]): Promise<unknown[]> {
    const connection = idle.pop() ?? (await driver.connect(url));
    try {
      const rows = await connection.query(text, values);
      idle.push(connection);
      return rows;
    } catch (error) {
      for (const each of [connection, ...idle.splice(0)]) each.destroy();
      throw error;
    }
  }

  return {
    ...driver,
    url,
    /** Several statements go in one round trip, so that a busy test process keeps no lock. */
    sql: <Row>(text: string, values?: unknown[]) => slots.add(() => query(text, values) as Promise<Row[]>),
    failureOf: (error: unknown) => driver.failures[(error as { code: string }).code],
    close() {
      slots.clear();
      for (const connection of idle.splice(0)) connection.destroy();
    },
  };
}

export type Database = Awaited<ReturnType<typeof openDatabase>>;
