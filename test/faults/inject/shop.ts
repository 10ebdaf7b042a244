// What a shop with its own tables does to the service.
import { setTimeout as sleep } from 'node:timers/promises';
import { CALL_TIMEOUT_MS } from '../shops/own/endpoint';
import { OwnShop } from '../shops/own/own-shop';
import { LAST_SKU, RARE_SKU } from '../shops/own/tables';
import type { Random } from '../random';
import type { Fault } from './fault';

function inOwnShop(name: string, inject: (shop: OwnShop, random: Random) => Promise<unknown>): Fault {
  return {
    name,
    inject({ shop, random }) {
      if (shop instanceof OwnShop) return inject(shop, random);
      throw new Error('The bundled shop cannot have this fault.');
    },
  };
}

export const stuckStockRow = inOwnShop('an import locks a stock row during a sale', (shop, random) =>
  Promise.all([shop.startSale(), shop.storefront.lockStock([RARE_SKU], random.between(5500, 6500))]),
);

/** It holds the last row at the deadline, and then wants earlier ones: a closer that locks in key order deadlocks. */
export const slowCheckout = inOwnShop('a slow checkout locks backwards during a sale', async (shop) => {
  await sleep(Math.max(0, (await shop.startSale()) - Date.now() - 100));
  await shop.storefront.lockStock([LAST_SKU, 30, 20, 10, 1], 200);
});

export const pause = inOwnShop('an operator pauses all rules', (shop, random) =>
  shop.operator.pauseFor((shop.endpoint ? CALL_TIMEOUT_MS : 0) + random.between(1500, 3000)),
);

export const SHOP_FAULTS: Fault[] = [stuckStockRow, slowCheckout, pause];
