import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { OWN_RULE, OWN_TABLES, ownTables, startProxy, useEnvironment, type Environment } from '../support';

const [first, second] = [useEnvironment(), useEnvironment()];

async function optionsFor(env: Environment, namespace?: string) {
  await env.sql(OWN_TABLES);
  for (const id of ['1', '2']) await ownTables(env).order({ id });
  const settings = { namespace, sweep: 'off', drain: 'off', rules: { close: OWN_RULE } };
  return { databaseUrl: env.databaseUrl, amqpUrl: env.amqpUrl, settings };
}

/** The URL of a proxy that has closed, so that nothing answers there. */
async function unanswered(url: string) {
  const proxy = await startProxy(url);
  await proxy.close();
  return proxy.url;
}

test('an app runs two services, stops them at any moment, and exits by itself', async () => {
  const given = {
    first: await optionsFor(first),
    second: await optionsFor(second, 'other'),
    unreachable: {
      databaseUrl: await unanswered(first.databaseUrl),
      amqpUrl: await unanswered(first.amqpUrl),
    },
  };
  const { stdout, stderr } = await promisify(execFile)(
    process.execPath,
    [join(__dirname, 'app.mjs'), JSON.stringify(given)],
    { env: { PORT: 'the-apps-own' }, timeout: 100_000 },
  );
  expect(stderr).toBe('');
  expect(JSON.parse(stdout)).toEqual({
    sameFromCommonJs: true,
    fired: [['1'], ['2']],
    starts: 1,
    ports: 1,
    health: 200,
    newListeners: [],
    badId: expect.stringMatching(/^TypeError: orderId/),
    afterStop: 'PublishError: closed',
    unfit: expect.stringMatching(/^ConfigError: rules.close.table: /),
    leftOpen: [],
  });
  expect([await ownTables(first).status('2'), await ownTables(second).status('1')]).toEqual([0, 0]);
});
