import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { isRoot, passwordIn, temporaryFolder } from './folders';
import { condaEnvironment, debianPackages, findOnPath } from './install';
import { queryMysqlOnce } from './mysql-databases';
import { freePort, LOOPBACK } from './ports';
import { run, startDaemon } from './processes';
import { NotInstalledError } from './programs';

export const MYSQL_FLAVOURS = ['mysql-8.0', 'mysql-8.4', 'mariadb'] as const;
/** 5.7 is there to be refused. */
export type MysqlFlavour = (typeof MYSQL_FLAVOURS)[number] | 'mysql-5.7';

export interface MysqlOptions {
  flavour: MysqlFlavour;
  /** Server options, such as `{ binlog_format: 'STATEMENT' }`. */
  settings?: Record<string, string | number>;
}

export interface Mysql {
  /** An administrator, on no database. */
  url: string;
  readonly pid: number;
  logFile: string;
  stop(): Promise<void>;
  kill(): Promise<void>;
  /** Starts it again, on the same port and data. */
  start(): Promise<void>;
}

/** For data that is thrown away, under many connections at once. */
export const TEST_MYSQL_SETTINGS = {
  innodb_flush_log_at_trx_commit: 0,
  innodb_doublewrite: 0,
  innodb_flush_method: 'nosync',
  sync_binlog: 0,
  max_connections: 500,
};

const WHAT_TO_INSTALL = `Install one of these, then run the command again:
  for MySQL, without root:     micromamba or conda on PATH, which then fetches it
  for MariaDB, on Debian:      sudo apt-get install mariadb-server-core mariadb-client-core
  for MariaDB, on macOS:       brew install mariadb
With TEST_DATABASES=postgres, the tests outside test/mysql run without them.`;

interface Programs {
  server: string;
  /** Makes an empty data folder, given the server's own options. */
  initialize: (options: string[]) => Promise<unknown>;
}

async function findMariadb(): Promise<Programs> {
  const find = () => findOnPath('mariadbd');
  // mariadb-install-db needs my_print_defaults, which Debian puts with the client.
  if (!find() || !findOnPath('my_print_defaults'))
    await debianPackages(['mariadb-server-core', 'mariadb-client-core']);
  return {
    server: find() ?? '/usr/sbin/mariadbd',
    initialize: (options) => run('mariadb-install-db', [...options, '--skip-test-db', '--skip-name-resolve']),
  };
}

async function findMysql(version: string): Promise<Programs> {
  const prefix = await condaEnvironment([`${version === '5.7' ? 'mysql' : 'mysql-server'}=${version}`]);
  const server = join(prefix, 'bin/mysqld');
  return { server, initialize: (options) => run(server, [...options, '--initialize-insecure']) };
}

/** A private server with its defaults but for `settings`: no zone tables, and MySQL 8's own kind of login. */
export async function startMysql({ flavour, settings = {} }: MysqlOptions): Promise<Mysql> {
  const finding = flavour === 'mariadb' ? findMariadb() : findMysql(flavour.replace('mysql-', ''));
  const programs = await finding.catch((error: unknown) => {
    throw new NotInstalledError(`${(error as Error).message}\n${WHAT_TO_INSTALL}`);
  });
  const folder = temporaryFolder(flavour);
  const [logFile, initFile, scratch] = [join(folder, 'log'), join(folder, 'init.sql'), join(folder, 'tmp')];
  const [port, password] = [await freePort(), passwordIn(folder)];
  const url = `mysql://admin:${password}@${LOOPBACK}:${port}/`;
  // A starting server deletes the temporary tables that it finds, those of another server too.
  mkdirSync(scratch);
  writeFileSync(initFile, accountsSql(password), { mode: 0o600 });

  const common = [
    '--no-defaults',
    `--datadir=${join(folder, 'data')}`,
    `--tmpdir=${scratch}`,
    ...(isRoot ? ['--user=root'] : []),
  ];
  await programs.initialize([...common, '--innodb-flush-method=nosync', '--innodb-doublewrite=0']);

  const options = {
    port,
    bind_address: LOOPBACK,
    socket: join(folder, 'socket'),
    skip_name_resolve: 1,
    init_file: initFile,
    loose_mysqlx: 0,
    ...settings,
  };
  const args = Object.entries(options).map(([name, value]) => `--${name.replaceAll('_', '-')}=${value}`);
  const boot = () =>
    startDaemon(programs.server, [...common, ...args], {
      cwd: folder,
      env: { PATH: process.env.PATH, LC_ALL: 'C', TZ: 'UTC' },
      logFile,
      probe: () => queryMysqlOnce(url, 'SELECT 1'),
    });
  let daemon = await boot();

  return {
    url,
    logFile,
    get pid() {
      return daemon.pid;
    },
    stop: () => daemon.end('SIGTERM'),
    kill: () => daemon.end('SIGKILL'),
    async start() {
      if (!daemon.running()) daemon = await boot();
    },
  };
}

/** It runs at each start. A new data folder has root accounts without a password. */
function accountsSql(password: string): string {
  return `CREATE USER IF NOT EXISTS admin@'%' IDENTIFIED BY '${password}';
GRANT ALL ON *.* TO admin@'%' WITH GRANT OPTION;
DROP USER IF EXISTS root@localhost, root@'127.0.0.1', root@'::1';
`;
}
