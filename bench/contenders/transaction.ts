import { parseSettings } from '../../dist/config/load-settings';
import { STOCK_QUEUE_MS } from '../../dist/config/tuning';
import { openDatabase } from '../../dist/database/open';
import { bindRule } from '../../dist/rules/bind-rule';
import type { Engine } from '../../dist/firing/engine';
import { fire } from '../../dist/firing/fire';
import { CLOSE_RULE, shopRules } from '../../dist/presets/shop/rules';

/** The product's own transaction, so that contenders differ only in how they come to call it. */
export interface Transaction {
  close(ids: string[]): Promise<unknown>;
  /** Lists the overdue orders, and closes them in batches. */
  closeOverdue(tuning: { batchSize: number; lanes: number }): Promise<void>;
}

export async function openTransaction(databaseUrl: string): Promise<Transaction> {
  const db = openDatabase(databaseUrl);
  const { shop } = parseSettings('');
  const definition = shop && shopRules(shop).find(({ name }) => name === CLOSE_RULE);
  if (!definition) throw new Error(`The default settings have no rule ${CLOSE_RULE}.`);
  const rule = await bindRule(db, definition);
  /** Orders that gave way on a lock are tried again at once, as the service's retrier would. */
  async function close(ids: string[], retry?: { queueMs: number }): Promise<void> {
    let heldIds: string[] = [];
    const held: Engine['observer']['held'] = (_rule, some, state, reason) => {
      if (state !== 'locked') throw new Error(reason);
      heldIds = heldIds.concat(some);
    };
    const engine = { db, webhooks: [], observer: { fired: () => undefined, held } };
    await fire(engine, rule, ids, 'message', { retry });
    if (heldIds.length > 0) await close(heldIds, { queueMs: STOCK_QUEUE_MS });
  }
  return {
    close: (ids) => close(ids),
    async closeOverdue({ batchSize, lanes }) {
      const ids = (
        await db.backend.firing.readPage(db, rule, { marginMs: 0, limit: Number.MAX_SAFE_INTEGER })
      ).due;
      const lane = async (): Promise<void> => {
        while (ids.length > 0) await close(ids.splice(0, batchSize));
      };
      await Promise.all(Array.from({ length: lanes }, lane));
    },
  };
}
