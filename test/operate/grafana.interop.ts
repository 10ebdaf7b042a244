import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { stringify } from 'yaml';
import { inCheckout } from '../../scripts/checkout';
import { debianPackages, freePort, startDaemon, temporaryFolder } from '../../scripts/servers';
import { eventually, OWN_RULE, OWN_TABLES, ownTables, startHttpMock, useEnvironment } from '../support';

const dashboard = JSON.parse(readFileSync(inCheckout('grafana/dashboard.json'), 'utf8'));
const queries = dashboard.panels.flatMap(({ title, targets }) => targets.map(({ expr }) => [title, expr]));
const env = useEnvironment();
const shop = ownTables(env);
let prometheus, port, mock, service;

/** The values that Prometheus gives for a query, once Grafana's variables are filled in. */
async function values(expr) {
  const query = expr.replaceAll('$job', 'order-timeout').replaceAll('$__rate_interval', '5m');
  const answer = await (
    await fetch(`http://127.0.0.1:${port}/api/v1/query?${new URLSearchParams({ query })}`)
  ).json();
  expect(answer).toMatchObject({ status: 'success' });
  return answer.data.result.map(({ value }) => Number(value[1]));
}

async function closeTwoOrders() {
  for (const method of ['card', 'call']) await env.publish(await shop.order({ method }));
  await eventually(async () =>
    expect(await env.sql('SELECT FROM sales.orders WHERE status = 0')).toEqual([]),
  );
}

beforeAll(async () => {
  await debianPackages(['prometheus']);
  await env.sql(OWN_TABLES);
  mock = await startHttpMock(async () => {
    await env.sql(`UPDATE sales.orders SET status = 4 WHERE method = 'call'`);
    return { status: 204 };
  });
  const { table, due } = OWN_RULE;
  const rules = {
    close: { ...OWN_RULE, latePayment: { when: 'status = 1' } },
    cancel: {
      table,
      due,
      when: `status = 0 AND method = 'call'`,
      done: 'status = 4',
      call: { url: mock.url },
    },
  };
  service = await env.serve({ config: { rules } });
  await env.publish('1', '1h');

  const folder = temporaryFolder('prometheus');
  const job = { job_name: 'order-timeout', static_configs: [{ targets: [new URL(service.url).host] }] };
  writeFileSync(
    join(folder, 'prometheus.yml'),
    stringify({ global: { scrape_interval: '2s' }, scrape_configs: [job] }),
  );
  port = await freePort();
  const flags = [
    '--config.file=prometheus.yml',
    '--storage.tsdb.path=data',
    `--web.listen-address=127.0.0.1:${port}`,
  ];
  prometheus = await startDaemon('prometheus', flags, {
    cwd: folder,
    logFile: join(folder, 'log'),
    probe: () => values('vector(1)'),
  });

  // A rate needs a rise between two scrapes.
  await closeTwoOrders();
  await eventually(async () => (await values('order_timeout_call_seconds_count > 0')).length > 0, 60_000);
  await closeTwoOrders();
}, 1_200_000);
afterAll(() => Promise.all([prometheus?.end('SIGKILL'), mock?.close()]));

test.each(queries)('"%s" has figures: %s', (_title, expr) =>
  eventually(async () => expect((await values(expr)).filter(Number.isFinite)).not.toEqual([]), 30_000),
);

test('the installation is offered in the list of jobs', async () => {
  const [, series] = /label_values\((\w+), job\)/.exec(dashboard.templating.list[1].query);
  expect(await values(`${series}{job="$job"}`)).toHaveLength(1);
});

test('"Paused rules" counts the rules that are paused', async () => {
  const [, expr] = queries.find(([title]) => title === 'Paused rules');
  expect(await values(expr)).toEqual([0]);

  await service.request('POST', '/v1/pause', { rule: 'close' });

  await eventually(async () => expect(await values(expr)).toEqual([1]), 30_000);
});
