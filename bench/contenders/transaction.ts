import { parseSettings } from '../../dist/config/load-settings';
import { openDatabase } from '../../dist/database/open';
import { bindRule } from '../../dist/rules/bind-rule';
import type { Engine } from '../../dist/firing/engine';
import { findDue } from '../../dist/firing/find-due';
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
  const engine: Engine = { db, webhooks: [], observer: { fired: () => undefined, held: () => undefined } };
  return {
    close: (ids) => fire(engine, rule, ids, 'message'),
    async closeOverdue({ batchSize, lanes }) {
      const ids = (await findDue(engine, rule, { marginMs: 0, limit: Number.MAX_SAFE_INTEGER }, 'sweep')).due;
      const lane = async (): Promise<void> => {
        while (ids.length > 0) await fire(engine, rule, ids.splice(0, batchSize), 'sweep');
      };
      await Promise.all(Array.from({ length: lanes }, lane));
    },
  };
}
