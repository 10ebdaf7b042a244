import type { Figures } from '../report/results';
import { percentile, sleepUntil } from '../stage/observe';
import { orderId, placeOrders } from '../stage/orders';
import { SHOP_CONNECTIONS, type Stage } from '../stage/stage';
import { stageBurst, type Burst } from './stage-burst';
import { interleave, ofKind, type Bench } from './workload';

const CHECKOUT_EVERY_MS = 5;
const DAY_MS = 24 * 3600 * 1000;

/** Against the peer that closed the burst fastest, or against all where the burst was not run. */
export function checkouts(bench: Bench): Promise<void> {
  const { servers, sizes, results } = bench;
  const peers = ofKind(bench, 'peer');
  const fastest = results.best('burst', 'perSecond', peers, Math.max)?.label;
  const contenders = [
    ...ofKind(bench, 'product', 'other build'),
    ...peers.filter(({ name }) => name === (fastest ?? name)),
  ];
  return interleave(
    bench,
    'checkouts',
    contenders.map((contender) => ({
      label: contender.name,
      measure: () => stageBurst(servers, contender, { count: sizes.burst, prepare: openConnections, watch }),
    })),
  );
}

async function openConnections({ pool }: Stage): Promise<undefined> {
  const clients = await Promise.all(Array.from({ length: SHOP_CONNECTIONS }, () => pool.connect()));
  for (const client of clients) client.release();
}

/** Buyers come at a fixed rate, whether or not the earlier ones were served, and wait from the moment they come. */
async function watch({ stage, dueAtMs, finish }: Burst): Promise<Figures> {
  const waits: Promise<number>[] = [];
  const shop = { open: true };
  const finished = finish().finally(() => (shop.open = false));
  while (shop.open) {
    const arrivalMs = dueAtMs + waits.length * CHECKOUT_EVERY_MS;
    await sleepUntil(arrivalMs);
    const order = { id: orderId('checkout', waits.length), dueAtMs: dueAtMs + DAY_MS };
    waits.push(placeOrders(stage.pool, [order]).then(() => Date.now() - arrivalMs));
  }
  const { elapsedMs } = await finished;
  const duringBurst = (await Promise.all(waits)).slice(0, Math.ceil(elapsedMs / CHECKOUT_EVERY_MS));
  return {
    elapsedMs,
    checkouts: duringBurst.length,
    p50Ms: percentile(duringBurst, 0.5),
    p99Ms: percentile(duringBurst, 0.99),
  };
}
