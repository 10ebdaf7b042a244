import { setTimeout as sleep } from 'node:timers/promises';
import { eventually } from '../../support/waiting';
import type { Random } from '../random';
import type { Shop } from '../shops/shop';
import type { Stage } from '../stage/stage';

export interface Scene {
  stage: Stage;
  shop: Shop;
  random: Random;
  /** Ids of the events that were relayed before the broker was wiped, and so may have gone with it. */
  wipedEvents: Set<string>;
}

export interface Fault {
  name: string;
  /** Only the sweep can make up for it. */
  destroysMessages?: boolean;
  /** A replica may keep its locks until the database ends its transactions. */
  cutsOffReplica?: boolean;
  /** Breaks something and resolves when it is back, or, for what the service must mend, at once. */
  inject(scene: Scene): Promise<unknown>;
  /** Rejects until the service has mended it. */
  requireMended?(stage: Stage): Promise<unknown>;
  /** Runs once the service has recovered. */
  tidy?(scene: Scene): Promise<unknown>;
}

export function briefOutage(random: Random): Promise<void> {
  return sleep(random.between(500, 2500));
}

export const WRITES_HISTORY = /INSERT INTO `?order_timeout[._]history/;
const RELEASES_STOCK = /UPDATE \S*stock\b/;
export const WAIT_FOR_BATCH_MS = 60_000;

/**
 * Starts a sale, and acts from its deadline on, at the moment when a replica sends the statement that writes a
 * batch's history or, with the stock rows locked, the one that releases them. By default the seed chooses which.
 */
export async function inMidBatch(
  { stage, shop, random }: Scene,
  act: () => unknown,
  holdingStock = random.between(0, 1) === 1,
): Promise<void> {
  const deadlineMs = await shop.startSale();
  await sleep(Math.max(0, deadlineMs - Date.now()));
  const inBatch = new WeakSet<object>();
  const acting: unknown[] = [];
  stage.databaseProxy.intercept((chunk, from, link) => {
    const text = from === 'client' ? chunk.toString('latin1') : '';
    if (WRITES_HISTORY.test(text) && text.includes(shop.rule)) inBatch.add(link);
    if (!inBatch.has(link) || (holdingStock && shop.releasesStock && !RELEASES_STOCK.test(text))) return;
    stage.databaseProxy.intercept();
    acting.push(act());
  });
  await eventually(() => acting.length > 0, WAIT_FOR_BATCH_MS);
  await Promise.all(acting);
}
