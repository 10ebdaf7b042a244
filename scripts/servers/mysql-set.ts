import { findOnPath } from './install';
import { MYSQL_FLAVOURS, startMysql, TEST_MYSQL_SETTINGS, type Mysql } from './mysql';

type Flavour = (typeof MYSQL_FLAVOURS)[number];

export type MysqlAddresses = Partial<Record<Flavour, { url: string }>>;

const DATABASES: readonly string[] = ['postgres', ...MYSQL_FLAVOURS];

/** MySQL comes only from conda-forge, so without conda it is Debian's MariaDB. */
export function defaultFlavour(): Flavour {
  return findOnPath('micromamba', 'mamba', 'conda') ? 'mysql-8.4' : 'mariadb';
}

/** The databases that the conformance suite is to run on, which TEST_DATABASES picks. */
export function chosenDatabases(
  list = process.env.TEST_DATABASES ?? `postgres,${defaultFlavour()}`,
): string[] {
  const names = list.split(',').map((name) => name.trim());
  const unknown = names.find((name) => !DATABASES.includes(name));
  if (unknown !== undefined) {
    throw new Error(`TEST_DATABASES: "${unknown}" is none of ${DATABASES.join(', ')}.`);
  }
  return names;
}

/** A private server for each of these databases that is a MySQL or a MariaDB. */
export async function startMysqlServers(databases: string[]) {
  const servers: Mysql[] = [];
  const addresses: MysqlAddresses = {};
  for (const flavour of MYSQL_FLAVOURS.filter((each) => databases.includes(each))) {
    const server = await startMysql({ flavour, settings: TEST_MYSQL_SETTINGS });
    servers.push(server);
    addresses[flavour] = { url: server.url };
  }
  return { addresses, stop: () => Promise.all(servers.map((server) => server.kill())) };
}
