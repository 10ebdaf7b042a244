import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { inCheckout } from '../../scripts/checkout';
import {
  chosenDatabases,
  run,
  startMysqlServers,
  startServers,
  temporaryFolder,
  TEST_POSTGRES_SETTINGS,
} from '../../scripts/servers';
import { runningServers } from './servers';

const CALLERS_SETTINGS =
  /^(DATABASE_URL|AMQP_URL|AMQP_MANAGEMENT_URL|API_TOKEN|HOST|PORT|LOG_LEVEL|PG[A-Z]+)$/;

/** Starts the servers that TEST_SERVERS does not name. */
async function bootServers() {
  const databases = chosenDatabases();
  const given = runningServers();
  const [pair, mysql] = await Promise.all([
    given.postgres ? undefined : startServers({ postgresSettings: TEST_POSTGRES_SETTINGS }),
    startMysqlServers(databases.filter((name) => !given[name])),
  ]);
  const { TEST_SERVERS } = process.env;
  globalThis.stopServers = async () => {
    await Promise.all([pair?.stop(), mysql.stop()]);
    // In watch mode this process sets up again.
    process.env.TEST_SERVERS = TEST_SERVERS ?? '';
  };
  process.env.TEST_DATABASES = databases.join(',');
  process.env.TEST_SERVERS = join(temporaryFolder('tests'), 'servers.json');
  writeFileSync(process.env.TEST_SERVERS, JSON.stringify({ ...given, ...pair, ...mysql.addresses }));
}

export default async function globalSetup() {
  // The workers inherit this environment, and no test may reach the caller's own servers.
  for (const name of Object.keys(process.env))
    if (CALLERS_SETTINGS.test(name)) Reflect.deleteProperty(process.env, name);
  await Promise.all([
    run(process.execPath, ['--import', 'tsx', 'scripts/build.ts'], { cwd: inCheckout() }),
    bootServers(),
  ]);
}
