import { stringify } from 'yaml';
import { parseSettings } from '../../src/config/load-settings';
import { openDatabase } from '../../src/database/open';
import { bindRule } from '../../src/rules/bind-rule';
import type { Environment } from './environment';

/** The engine in this process, with no broker and no workers. `transactions` counts those that it has begun. */
export async function openEngine(env: Environment) {
  const db = openDatabase(env.databaseUrl);
  await db.migrate();
  const transaction = jest.spyOn(db, 'transaction');
  return {
    engine: { db, webhooks: [], observer: { fired: jest.fn(), held: jest.fn() } },
    transactions: () => transaction.mock.calls.length,
    bind: (rule: object, name = 'close') =>
      bindRule(db, parseSettings(stringify({ rules: { [name]: rule } })).rules[0]),
    holds: () =>
      env.sql('SELECT row_id AS id, state, reason FROM order_timeout.holds ORDER BY row_id::bigint'),
    close: () => db.close(),
  };
}

export const idRange = (first: number, count: number) =>
  Array.from({ length: count }, (_, index) => String(first + index));
