import { join } from 'node:path';
import { connectMysql, run, type Postgres } from '../../scripts/servers';

/** Without comments and psql's own commands, any client can restore it. */
export async function dumpPostgres({ bin }: Postgres, url: string): Promise<string> {
  const dump = await run(join(bin, 'pg_dump'), ['--inserts', '--no-owner', '--no-privileges', url]);
  return dump
    .replace(/^(--|\\).*\n/gm, '')
    .replace(/\n{2,}/g, '\n')
    .trimStart();
}

/** The server's package has no mysqldump. */
export async function dumpMysql(url: string): Promise<string> {
  const connection = await connectMysql(url);
  const rows = (sql: string) => connection.query<unknown[][]>({ sql, rowsAsArray: true, autoJsonMap: false });
  const statements = ['SET foreign_key_checks = 0'];
  for (const [table] of await rows('SHOW TABLES')) {
    const name = connection.escapeId(String(table));
    statements.push(String((await rows(`SHOW CREATE TABLE ${name}`))[0]?.[1]));
    for (const row of await rows(`SELECT * FROM ${name}`))
      statements.push(
        `INSERT INTO ${name} VALUES (${row.map((value) => connection.escape(value)).join(', ')})`,
      );
  }
  await connection.end();
  return `${statements.join(';\n')};\n`;
}
