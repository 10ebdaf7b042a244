import { readFileSync } from 'node:fs';
import { MYSQL_FLAVOURS, type MysqlAddresses, type ServerAddresses } from '../../scripts/servers';

const read = (file?: string) => (file ? JSON.parse(readFileSync(file, 'utf8')) : {});

/** The servers that the global set-up started or was given. */
export function runningServers(): ServerAddresses & MysqlAddresses {
  return { ...read(process.env.TEST_SERVERS), ...read(process.env.TEST_MYSQL_SERVERS) };
}

/** Those that TEST_DATABASES names, or else all that are running. */
export function testedDatabases(): string[] {
  const running = runningServers();
  return (
    process.env.TEST_DATABASES?.split(',') ?? ['postgres', ...MYSQL_FLAVOURS].filter((name) => running[name])
  );
}
