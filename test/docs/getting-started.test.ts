import { mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { inCheckout } from '../../scripts/checkout';
import { freePort, run, startDaemon, temporaryFolder } from '../../scripts/servers';
import { sqlFromGuide } from '../examples/example';
import { eventually, useEnvironment } from '../support';
import { codeOf } from './pages';

const env = useEnvironment();
const cwd = temporaryFolder('getting-started');
const [bySet, byCall] = codeOf('yaml', 'getting-started');
const [publisher, shop] = codeOf('js', 'getting-started');
const variables = () => ({ DATABASE_URL: env.databaseUrl, AMQP_URL: env.amqpUrl });

const expectShop = (id, status, available) =>
  eventually(async () =>
    expect(await env.sql('SELECT status, available FROM orders, stock WHERE id = $1', [id])).toEqual([
      { status, available },
    ]),
  );

async function succeeds(...args) {
  const { code, stdout, stderr } = await env.cli(args, { cwd });
  expect({ code, output: stdout + stderr }).toMatchObject({ code: 0 });
  return stdout;
}

async function placeAndSeeItClose(id) {
  await env.sql(sqlFromGuide('Place order 1001', 'getting-started').replaceAll('1001', id));
  await run(process.execPath, ['publish.mjs', id], { cwd, env: variables() });
  await expectShop(id, 'closed', 10);
  await eventually(async () => expect(await succeeds('explain', id)).toMatch(/closed/i));
}

beforeAll(async () => {
  mkdirSync(join(cwd, 'node_modules'));
  symlinkSync(inCheckout(), join(cwd, 'node_modules/order-timeout'));
  symlinkSync(inCheckout('node_modules/pg'), join(cwd, 'node_modules/pg'));
  writeFileSync(join(cwd, 'publish.mjs'), publisher);
  await env.sql(sqlFromGuide('A small shop', 'getting-started'));
});

test('an order closes by "set", and can be reopened without releasing its stock twice', async () => {
  writeFileSync(join(cwd, 'order-timeout.yml'), bySet);
  expect(await succeeds('doctor')).not.toMatch(/^warning/m);
  const service = await env.serve({ cwd });
  await placeAndSeeItClose('1001');

  const [pause, postpone, resume] = codeOf('sh', 'reopening')
    .flatMap((code) => code.trim().split('\n'))
    .map((line) => line.match(/"[^"]*"|\S+/g).slice(1));
  await succeeds(...pause);
  for (let time = 0; time < 2; time++) await env.sql(sqlFromGuide('Reopen order 1001', 'reopening'));
  await succeeds(...postpone);
  await succeeds(...resume);
  await expectShop('1001', 'unpaid', 8);

  await succeeds('fire', '1001', '--rule', 'close-unpaid');
  await expectShop('1001', 'closed', 10);
  expect(await env.sql(sqlFromGuide('The orders that the rule closed', 'reopening'))).toHaveLength(2);
  await service.stop();
});

test('an order closes by "call"', async () => {
  const port = String(await freePort());
  writeFileSync(join(cwd, 'shop.mjs'), shop.replace('8080', port));
  writeFileSync(join(cwd, 'order-timeout.yml'), byCall.replace('8080', port));
  const probe = () => fetch(`http://127.0.0.1:${port}`);
  const daemon = await startDaemon(process.execPath, ['shop.mjs'], {
    cwd,
    env: variables(),
    logFile: join(cwd, 'log'),
    probe,
  });
  await env.serve({ cwd });

  await placeAndSeeItClose('1002').finally(() => daemon.end('SIGKILL'));
});
