import { Client, Pool } from 'pg';
import { connectMysql, createDatabase, createMysqlDatabase } from '../../scripts/servers';

// Tests break these connections on purpose, and a call that was under way rejects with the same error.
export const ignore = () => {};

/** A fresh empty database on Postgres. */
export async function openPostgres(serverUrl: string, zone?: string) {
  const database = await createDatabase(serverUrl, { zone });
  const pool = new Pool({ connectionString: database.url }).on('error', ignore);
  pool.on('connect', (client) => client.on('error', ignore));
  return {
    ...database,
    adminUrl: database.url,
    sql: async (text: string, params?: unknown[]) => [await pool.query(text, params)].flat().at(-1).rows,
    async connect() {
      const client = new Client(database.url).on('error', ignore);
      await client.connect();
      return client;
    },
    close: () => pool.end(),
  };
}

/** A MySQL connection that is called as pg's is, with `$1`, and that also gives a bigint as text. */
async function connectLikePg(url: string) {
  const connection = await connectMysql(url);
  const asPg = (row: object) =>
    Object.fromEntries(
      Object.entries(row).map(([name, value]) => [name, typeof value === 'bigint' ? String(value) : value]),
    );
  return {
    async query(text: string, params?: unknown[]) {
      const bound = params ? text.replace(/\$(\d+)/g, (_, n) => connection.escape(params[n - 1])) : text;
      const result = await connection.query(bound);
      // Only one statement's rows have `meta`, and several statements give a list of results.
      const last = Array.isArray(result) && !('meta' in result) ? result.at(-1) : result;
      return Array.isArray(last)
        ? { rows: last.map(asPg), rowCount: last.length }
        : { rows: [], rowCount: last.affectedRows };
    },
    end: () => connection.end(),
  };
}

/** A fresh empty database on MySQL or MariaDB. `url` has no grant beyond it, and `sql` runs as the administrator. */
export async function openMysql(serverUrl: string) {
  const database = await createMysqlDatabase(serverUrl);
  return {
    ...database,
    async sql(text: string, params?: unknown[]) {
      // A connection for each call, so that one that waits for a lock holds up no other.
      const client = await connectLikePg(database.adminUrl);
      try {
        return (await client.query(text, params)).rows;
      } finally {
        await client.end();
      }
    },
    connect: () => connectLikePg(database.url),
    close: async () => {},
  };
}
