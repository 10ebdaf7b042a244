import { buildRelease } from '../../scripts/release';
import { eventually, OWN_RULE, OWN_TABLES, ownTables, sleep, useEnvironment, watchEvents } from '../support';

const env = useEnvironment();
const shop = ownTables(env);
const config = { rules: { close: OWN_RULE } };
let serveOld;

beforeAll(async () => {
  const command = [process.execPath, await buildRelease('0.1.0')];
  serveOld = () => env.serve({ config, command });
  await env.sql(OWN_TABLES);
}, 600_000);

async function firings(service) {
  const { body } = await service.request('GET', '/metrics');
  const counts = body.match(/^order_timeout_firings_total\{.*rule="close".*/gm) ?? [];
  return counts.reduce((sum, line) => sum + Number(line.split(' ').at(-1)), 0);
}

async function firesMore(service) {
  const before = await firings(service);
  await eventually(async () => expect(await firings(service)).toBeGreaterThan(before + 10), 60_000);
}

/** Orders that fall due within two seconds, on three stock rows. Every fourth is paid at about its deadline. */
function startCheckouts() {
  const [payments, stop] = [[], new AbortController()];
  const pay = async (id) => {
    await sleep(2000);
    return env.sql('UPDATE sales.orders SET status = 1 WHERE id = $1 AND status = 0 RETURNING id', [id]);
  };
  const placing = (async () => {
    for (let count = 0; !stop.signal.aborted; count++) {
      const id = await shop.order({ age: '29 minutes 58 seconds', sku: `sku-${count % 3}` });
      await env.publish({ orderId: id }, count % 2 ? '2s' : '');
      if (count % 4 === 0) payments.push(pay(id));
      await sleep(20);
    }
  })();
  return async () => {
    stop.abort();
    await placing;
    return (await Promise.all(payments)).flat().map(({ id }) => id);
  };
}

test('0.1.0 and this version close orders side by side, through an upgrade and back', async () => {
  let old = await serveOld();
  const events = await watchEvents(env);
  const stopCheckouts = startCheckouts();
  await firesMore(old);

  const current = await env.serve({ config });
  expect(current.logs.find(({ msg }) => msg === 'migrated').applied).toContain('0002_replicas');
  await Promise.all([firesMore(old), firesMore(current)]);
  const postponed = await shop.order({ age: '29 minutes 55 seconds', sku: 'postponed' });
  expect((await current.request('POST', `/v1/rules/close/${postponed}/postpone`, { by: '1h' })).status).toBe(
    200,
  );

  expect(await old.stop()).toBe(0);
  await firesMore(current);
  old = await serveOld();
  expect(await current.stop()).toBe(0);
  await env.publish({ orderId: postponed }, '5s');
  await firesMore(old);
  const paid = await stopCheckouts();
  await sleep(11_000);

  const ids = async (from) => (await env.sql(`SELECT id::text FROM ${from} ORDER BY 1`)).map(({ id }) => id);
  await eventually(async () => expect(await ids('sales.orders WHERE status = 0')).toEqual([postponed]));
  const closed = await ids('sales.orders WHERE status = 4');
  expect(await ids('sales.orders WHERE status = 1')).toEqual(paid.sort());
  expect(await ids('(SELECT row_id AS id FROM order_timeout.history) history')).toEqual(closed);
  expect(
    await env.sql('SELECT sum(locked)::int AS locked, sum(available)::int AS available FROM sales.stock'),
  ).toEqual([{ locked: 2 * (paid.length + 1), available: 2 * closed.length }]);
  await eventually(() => expect([...new Set(events.map(({ subject }) => subject))].sort()).toEqual(closed));
  expect(await env.depth('order-timeout.parked')).toBe(0);
}, 300_000);
