import { createEnvironment, eventually, sleep, startProxy, type Environment } from '../../support';
import { usageOf } from '../stage/usage';

export const QUEUES_ONLY = { sweep: 'off', drain: 'off' };
export const STOCK = 1_000_000;
export const PATIENCE_MS = 90_000;

/** A new environment for each test, with a proxy in front of each server. */
export function useProxiedEnvironment() {
  const env = {} as Environment &
    Record<'postgresProxy' | 'brokerProxy', Awaited<ReturnType<typeof startProxy>>>;
  beforeEach(async () => {
    Object.assign(env, await createEnvironment());
    env.postgresProxy = await startProxy(env.databaseUrl);
    env.brokerProxy = await startProxy(env.amqpUrl);
  });
  afterEach(async () => {
    await env.dispose();
    await Promise.all([env.postgresProxy.close(), env.brokerProxy.close()]);
  });
  return env;
}

export function serveThroughProxies(env, options: { config?: object; ready?: boolean; env?: object } = {}) {
  const urls = { DATABASE_URL: env.postgresProxy.url, AMQP_URL: env.brokerProxy.url };
  return env.serve({ ...options, env: { ...urls, ...options.env } });
}

/** The bundled shop with one SKU, of which each order takes one unit. */
export async function openShop(env, options = {}) {
  const service = await serveThroughProxies(env, options);
  await service.request('PUT', '/v1/stock/tea', { available: STOCK });
  let placed = 0;

  return {
    service,

    /** Resolves to the time that the slowest answer took. */
    async place(count: number, timeout: string) {
      let left = count;
      let slowestMs = 0;
      const buyer = async () => {
        while (left-- > 0) {
          const order = { id: `order-${placed++}`, items: [{ sku: 'tea', quantity: 1 }], timeout };
          const sentMs = Date.now();
          expect((await service.request('POST', '/v1/orders', order)).status).toBe(201);
          slowestMs = Math.max(slowestMs, Date.now() - sentMs);
        }
      };
      await Promise.all(Array.from({ length: 4 }, buyer));
      return slowestMs;
    },

    /** The shop publishes after it answers, so only this makes sure that the broker has every wake-up. */
    async publishAll(timeout: string) {
      await Promise.all(
        Array.from({ length: placed }, (_, index) => env.publish({ orderId: `order-${index}` }, timeout)),
      );
    },

    /** Waits until every order is closed, and released once. Resolves to the sources that closed them. */
    async expectAllClosed() {
      const pending = `SELECT count(*)::int FROM order_timeout.orders WHERE status = 'pending'`;
      await eventually(async () => expect(await env.sql(pending)).toEqual([{ count: 0 }]), PATIENCE_MS);
      const [history] = await env.sql(
        `SELECT count(*)::int AS closes, count(DISTINCT row_id)::int AS orders, array_agg(DISTINCT source) AS sources,
                count(*) FILTER (WHERE fired_at < expires_at)::int AS early
         FROM order_timeout.history JOIN order_timeout.orders ON orders.id = row_id WHERE rule = 'shop.close'`,
      );
      expect(history).toMatchObject({ closes: placed, orders: placed, early: 0 });
      const stock = await env.sql('SELECT available::int, reserved::int FROM order_timeout.stock');
      expect(stock).toEqual([{ available: STOCK, reserved: 0 }]);
      return history.sources;
    },
  };
}

/** Waits until /readyz has this status and names this as degraded, or nothing where none is given. */
export function expectReadiness(service, status: number, degraded?: RegExp) {
  return eventually(async () => {
    const answer = await service.request('GET', '/readyz');
    expect(answer).toMatchObject({ status, body: { ready: status === 200 } });
    expect(JSON.stringify(answer.body.degraded)).toMatch(degraded ?? /^\[\]$/);
  }, PATIENCE_MS);
}

export function expectDepth(env, queue: string, depth: number) {
  return eventually(async () => expect(await env.depth(`order-timeout.${queue}`)).toBe(depth), PATIENCE_MS);
}

/** Watches the process for a while: it must stay alive, mostly idle and mostly quiet. */
export async function expectNoSpinning(service, { durationMs = 5000, shareOfCore = 0.2 } = {}) {
  const [before, linesBefore] = [usageOf(service.process.pid), service.logs.length];
  await sleep(durationMs);
  expect((await service.request('GET', '/healthz')).status).toBe(200);
  expect(usageOf(service.process.pid).processorMs - before.processorMs).toBeLessThan(
    durationMs * shareOfCore,
  );
  expect(service.logs.length - linesBefore).toBeLessThan(5 + durationMs / 1000);
}
