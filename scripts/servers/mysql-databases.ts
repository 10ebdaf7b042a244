import { createConnection, type Connection } from 'mariadb';
import { randomBytes } from 'node:crypto';
import type { Database } from './databases';

export interface MysqlDatabase extends Database {
  /** The server's administrator, on this database. With a binary log on, only it may create triggers. */
  adminUrl: string;
}

/** A connection as a shop's own program would have it, which also takes several statements at once. */
export async function connectMysql(url: string): Promise<Connection> {
  const { hostname, port, username, password, pathname } = new URL(url);
  const connection = await createConnection({
    host: hostname,
    port: Number(port),
    user: username,
    password,
    database: pathname.slice(1) || undefined,
    allowPublicKeyRetrieval: true,
    multipleStatements: true,
    dateStrings: true,
    connectTimeout: 30_000,
  });
  // The query under way rejects with the same error.
  connection.on('error', () => undefined);
  return connection;
}

/** Runs statements on a connection of their own. */
export async function queryMysqlOnce<Row>(url: string, text: string, values?: unknown[]): Promise<Row[]> {
  const connection = await connectMysql(url);
  try {
    return await connection.query<Row[]>(text, values);
  } finally {
    await connection.end();
  }
}

/** An empty database, and a user who has no grant beyond it. */
export async function createMysqlDatabase(serverUrl: string): Promise<MysqlDatabase> {
  // No underscore, which a grant reads as a wildcard.
  const name = `orders${randomBytes(6).toString('hex')}`;
  const password = randomBytes(8).toString('hex');
  await queryMysqlOnce(
    serverUrl,
    `CREATE DATABASE ${name} CHARACTER SET utf8mb4;
     CREATE USER ${name} IDENTIFIED BY '${password}';
     GRANT ALL ON ${name}.* TO ${name}`,
  );
  const adminUrl = new URL(`/${name}`, serverUrl).href;
  return {
    name,
    adminUrl,
    url: Object.assign(new URL(adminUrl), { username: name, password }).href,
    async drop() {
      // An open transaction would keep DROP waiting.
      const sessions = await queryMysqlOnce<{ id: bigint }>(
        serverUrl,
        'SELECT id AS id FROM information_schema.processlist WHERE db = ?',
        [name],
      );
      await Promise.allSettled(sessions.map(({ id }) => queryMysqlOnce(serverUrl, `KILL ${id}`)));
      await queryMysqlOnce(serverUrl, `DROP USER IF EXISTS ${name}; DROP DATABASE IF EXISTS ${name}`);
    },
  };
}
