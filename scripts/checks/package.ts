// `npm run test:package`: installs the package outside the checkout, from a tarball and from git, and uses it there.
import assert from 'node:assert/strict';
import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { inCheckout } from '../checkout';
import { runCommand } from '../command';
import { connectShop } from '../demo/shop';
import { tellStory, verify } from '../demo/story';
import {
  createDatabase,
  createMysqlDatabase,
  createVhost,
  defaultFlavour,
  queryMysqlOnce,
  queryOnce,
  run,
  startMysql,
  startServers,
  startService,
  temporaryFolder,
  TEST_MYSQL_SETTINGS,
  type Servers,
} from '../servers';
import { checkLibrary, checkTypes } from './consumer';

const PUBLISH = `
  const publisher = createPublisher({ url: process.env.AMQP_URL });
  publisher.schedule('A-1', { timeout: '1h' }).then(() => publisher.close());
  const loaded = Object.keys(require.cache).filter((path) => /node_modules.(@prisma|pg|mariadb)/.test(path));
  if (loaded.length > 0) throw new Error('The client loaded ' + loaded[0]);`;

const PUBLISHERS = {
  'publish.cjs': `const { createPublisher } = require('order-timeout/client'); ${PUBLISH}`,
  'publish.mjs': `import { createPublisher } from 'order-timeout/client';
    import { createRequire } from 'node:module';
    const require = createRequire(import.meta.url); ${PUBLISH}`,
};

async function pack(): Promise<string> {
  const folder = temporaryFolder('pack');
  const name = await run('npm', ['pack', '--silent', '--pack-destination', folder], { cwd: inCheckout() });
  return join(folder, name.trim());
}

async function install(source: string): Promise<string> {
  const cwd = temporaryFolder('installed');
  writeFileSync(join(cwd, 'package.json'), '{}');
  await run('npm', ['install', '--no-audit', '--no-fund', '--prefer-offline', source], { cwd });
  assert.ok(
    !existsSync(join(cwd, 'node_modules/@prisma/engines')),
    'It depends on a downloaded Prisma engine.',
  );
  return cwd;
}

async function checkInstalled(cwd: string, servers: Servers): Promise<void> {
  const [database, vhost] = [await createDatabase(servers.postgres.url), await createVhost(servers.rabbit)];
  const env = { PATH: process.env.PATH, DATABASE_URL: database.url, AMQP_URL: vhost.url };
  const executable = join(cwd, 'node_modules/.bin/order-timeout');
  writeFileSync(join(cwd, 'order-timeout.yml'), 'sweep: off\ndrain: off\n');

  const service = await startService({ cwd, env, command: [executable] });
  const shop = await connectShop(service, {
    postgres: database,
    rabbit: { ...servers.rabbit, url: vhost.url },
  });
  assert.ok(verify(await tellStory(shop)));
  assert.equal((await service.request('GET', '/')).status, 200, 'The dashboard is missing.');

  for (const [file, code] of Object.entries(PUBLISHERS)) {
    writeFileSync(join(cwd, file), code);
    await run(process.execPath, [file], { cwd, env, timeout: 60_000 });
  }
  assert.equal(await shop.depth('order-timeout.wait.1h'), 2, 'A publisher did not reach its wait queue.');
  assert.equal(await service.stop(), 0);

  await checkLibrary(cwd, env);
  await checkTypes(cwd);

  const empty = await createDatabase(servers.postgres.url);
  await run(executable, ['migrate'], { cwd, env: { ...env, DATABASE_URL: empty.url } });
  await queryOnce(empty.url, 'SELECT FROM order_timeout.orders');
}

/** The package must carry MySQL's migrations, its client and its driver. */
async function checkOnMysql(cwd: string, serverUrl: string): Promise<void> {
  const { url } = await createMysqlDatabase(serverUrl);
  const env = { PATH: process.env.PATH, DATABASE_URL: url };
  await run(join(cwd, 'node_modules/.bin/order-timeout'), ['migrate'], { cwd, env });
  await queryMysqlOnce(url, 'SELECT 1 FROM order_timeout_history');
}

runCommand(async () => {
  const servers = await startServers();
  const mysql = await startMysql({ flavour: defaultFlavour(), settings: TEST_MYSQL_SETTINGS });
  // From git, npm takes the last commit and not the working tree.
  for (const source of [await pack(), `git+${pathToFileURL(inCheckout()).href}`]) {
    console.log(`\nInstalling ${source}`);
    const cwd = await install(source);
    await checkInstalled(cwd, servers);
    await checkOnMysql(cwd, mysql.url);
  }
  await Promise.all([servers.stop(), mysql.kill()]);
  return 0;
});
