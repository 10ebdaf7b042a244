import { startProxy } from '../../scripts/servers';
import { productMemory, withContender } from '../contenders/closer';
import { orderTimeout } from '../contenders/order-timeout';
import type { Figures } from '../report/results';
import { loadOrders, orderId, SHARED_SKU } from '../stage/orders';
import { onStage, type Stage } from '../stage/stage';
import { stageBurst, untilClosed } from './stage-burst';
import { interleave, type Bench, type Sizes } from './workload';

const BUYERS = 20;

export const USUAL_LOAD = 'The burst';
export const TENFOLD_LOAD = 'Ten times the burst';
export const BROKER_DOWN = 'The burst with the broker down';

export function memory(bench: Bench): Promise<void> {
  const { servers, sizes } = bench;
  return interleave(bench, [
    { label: USUAL_LOAD, measure: () => stageBurst(servers, orderTimeout, { count: sizes.burst }) },
    { label: BROKER_DOWN, measure: () => onStage(servers, (stage) => withBrokerDown(stage, sizes)) },
    { label: TENFOLD_LOAD, measure: () => stageBurst(servers, orderTimeout, { count: 10 * sizes.burst }) },
  ]);
}

/** The service can publish neither the burst's events nor the messages of the orders that are placed meanwhile. */
async function withBrokerDown(stage: Stage, sizes: Sizes): Promise<Figures> {
  const proxy = await startProxy(stage.amqpUrl);
  return withContender({ ...stage, amqpUrl: proxy.url }, orderTimeout, async (_scheduler, closer) => {
    proxy.refuse();
    await loadOrders(stage.pool, 'burst', sizes.burst, Date.now());
    await Promise.all([
      placeOverHttp(String(closer.url), sizes.placedInOutage),
      untilClosed(stage, sizes.burst),
    ]);
    return productMemory(closer);
  }).finally(() => proxy.close());
}

async function placeOverHttp(url: string, count: number): Promise<void> {
  let placed = 0;
  const buyer = async (): Promise<void> => {
    while (placed < count) {
      const response = await fetch(`${url}/v1/orders`, {
        method: 'POST',
        headers: { 'content-type': 'application/json' },
        body: JSON.stringify({ id: orderId('new', placed++), items: [{ sku: SHARED_SKU, quantity: 1 }] }),
      });
      const text = await response.text();
      if (!response.ok) throw new Error(`An order was refused with ${response.status}: ${text}`);
    }
  };
  await Promise.all(Array.from({ length: BUYERS }, buyer));
}
