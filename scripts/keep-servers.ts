// `npm run servers [-- FILE]`: keeps the tests' servers running, so that test runs need not boot their own.
import { writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { runCommand, untilInterrupted } from './command';
import {
  atExit,
  chosenDatabases,
  startMysqlServers,
  startServers,
  temporaryFolder,
  TEST_POSTGRES_SETTINGS,
} from './servers';

runCommand(async () => {
  const file = resolve(process.argv[2] ?? join(temporaryFolder('servers'), 'servers.json'));
  const servers = await startServers({ postgresSettings: TEST_POSTGRES_SETTINGS });
  const mysql = await startMysqlServers(chosenDatabases());
  writeFileSync(file, JSON.stringify({ ...servers, ...mysql.addresses }, null, 2), { mode: 0o600 });
  atExit('rm -f "$1"', file);
  for (const [name, { url }] of Object.entries(mysql.addresses)) console.log(`${name.padEnd(15)}${url}`);
  console.log(`Postgres       ${servers.postgres.url}
RabbitMQ       ${servers.rabbit.url}
Management UI  ${servers.rabbit.managementUrl}

In another terminal: TEST_SERVERS=${file} npm test
Ctrl-C stops them and deletes their data.`);
  await untilInterrupted();
  await Promise.all([servers.stop(), mysql.stop()]);
  return 0;
});
