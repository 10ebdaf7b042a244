import { cpSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { inCheckout } from '../../scripts/checkout';
import { run, temporaryFolder } from '../../scripts/servers';
import { useEnvironment } from '../support';
import { examplePath, loadExample } from './example';

const env = useEnvironment({ zone: 'Asia/Shanghai' });
let cwd: string;

const runTool = (tool: string, args: string[], variables: object) =>
  run(process.execPath, [inCheckout('node_modules/.bin', tool), ...args], {
    cwd,
    env: { PATH: process.env.PATH, ...variables },
    timeout: 110_000,
  });

// The example as a user has it: this package is under its node_modules, and the checkout's packages are above it.
beforeAll(async () => {
  const root = temporaryFolder('example');
  symlinkSync(inCheckout('node_modules'), join(root, 'node_modules'));
  cwd = join(root, 'app');
  cpSync(examplePath('fastify-prisma'), cwd, {
    recursive: true,
    filter: (path) => !path.endsWith('node_modules'),
  });
  for (const part of ['package.json', 'dist', 'prisma'])
    cpSync(inCheckout(part), join(cwd, 'node_modules/order-timeout', part), { recursive: true });
  await runTool('prisma', ['generate'], {
    PRISMA_SCHEMA_ENGINE_BINARY: process.execPath,
    CHECKPOINT_DISABLE: '1',
  });
  await loadExample(env, 'fastify-prisma');
});

const APP_TEST = `
  const { createApp } = require('./app');
  const { prisma } = require('./orders');
  test('the app cancels an overdue order', async () => {
    const app = createApp({ pluginTimeout: 0 });
    const url = await app.listen({ host: '127.0.0.1', port: 0 });
    const headers = { 'content-type': 'application/json' };
    const post = (path, body = {}) => fetch(url + path, { method: 'POST', headers, body: JSON.stringify(body) });
    const order = await (await post('/orders', { productId: 1, quantity: 5 })).json();
    await prisma.order.update({ where: { id: order.id }, data: { createdAt: new Date(Date.now() - 31 * 60_000) } });
    while (await prisma.order.count({ where: { status: 'UNPAID' } })) await new Promise((end) => setTimeout(end, 50));
    expect((await post('/orders/' + order.id + '/pay')).status).toBe(409);
    await app.close();
  }, 60_000);`;

test("its test and its app run under jest's default configuration, which then exits by itself", async () => {
  writeFileSync(join(cwd, 'app.test.js'), APP_TEST);
  const urls = { TEST_DATABASE_URL: env.databaseUrl, DATABASE_URL: env.databaseUrl, AMQP_URL: env.amqpUrl };

  const report = JSON.parse(await runTool('jest', ['--runInBand', '--json', '--detectOpenHandles'], urls));

  expect(report).toMatchObject({ success: true, numPassedTests: 2, openHandles: [] });
  expect(await env.sql('SELECT "inStock" FROM "Product" ORDER BY id')).toEqual([
    { inStock: 100 },
    { inStock: 7 },
  ]);
  expect(await env.sql(`SELECT FROM order_timeout.history WHERE event = 'order.closed'`)).toHaveLength(2);
});
