import { Client } from 'pg';
import type { Figures } from '../report/results';
import { percentile, sleepUntil } from '../stage/observe';
import { orderId, placeOrders } from '../stage/orders';
import { SHOP_CONNECTIONS, type Stage } from '../stage/stage';
import { stageBurst, type Burst } from './stage-burst';
import { countStalls, findCauses, type Checkout } from './stalls';
import { fastestPeer, interleave, ofKind, type Bench } from './workload';

const CHECKOUT_EVERY_MS = 5;
const DAY_MS = 24 * 3600 * 1000;

export function checkouts(bench: Bench): Promise<void> {
  return interleave(
    bench,
    [...ofKind(bench, 'product', 'other build'), ...fastestPeer(bench)].map((contender) => ({
      label: contender.name,
      measure: () => stageBurst(bench.servers, contender, { count: bench.sizes.burst, prepare, watch }),
    })),
  );
}

/** Opens the shop's connections, and has each prepare its statement. */
async function prepare({ pool }: Stage): Promise<void> {
  await Promise.all(Array.from({ length: SHOP_CONNECTIONS }, () => placeOrders(pool, [])));
}

async function watch(burst: Burst): Promise<Figures> {
  const observer = new Client(burst.stage.databaseUrl);
  await observer.connect();
  const [arrived, served] = [[] as Checkout[], new AbortController()];
  const [{ during, figures }, findings] = await Promise.all([
    buy(burst, arrived).finally(() => served.abort()),
    findCauses(observer, arrived, served.signal),
  ]).finally(() => observer.end());
  const waitsMs = during.map(({ fromMs, toMs }) => toMs - fromMs);
  return {
    ...figures,
    checkouts: during.length,
    p50Ms: percentile(waitsMs, 0.5),
    p99Ms: percentile(waitsMs, 0.99),
    worstWaitMs: percentile(waitsMs, 1),
    ...countStalls(during, findings),
  };
}

/** Buyers come at a fixed rate, whether or not the earlier ones were served, and wait from the moment they come. */
async function buy({ stage, dueAtMs, finish }: Burst, arrived: Checkout[]) {
  const served: Promise<Required<Checkout>>[] = [];
  const shop = { open: true };
  async function admit(): Promise<void> {
    while (shop.open) {
      const checkout = { fromMs: dueAtMs + arrived.length * CHECKOUT_EVERY_MS };
      await sleepUntil(checkout.fromMs);
      const order = { id: orderId('checkout', arrived.push(checkout)), dueAtMs: dueAtMs + DAY_MS };
      served.push(placeOrders(stage.pool, [order]).then(() => Object.assign(checkout, { toMs: Date.now() })));
    }
  }
  const [figures] = await Promise.all([finish().finally(() => (shop.open = false)), admit()]);
  const during = (await Promise.all(served)).filter(({ fromMs }) => fromMs <= dueAtMs + figures.elapsedMs);
  return { during, figures };
}
