import { SHOP_SCHEMAS } from '../database/catalog';
import type { Database, Transaction, TransactionOptions } from '../database/database';
import type { Rule } from './rule';

/** Under Postgres's `deadlock_timeout`, so that in a deadlock with a checkout it is we who give way. */
const LOCK_TIMEOUT_MS = 500;

/** A burst outdates the statistics, and a plan that reads a whole table or index for each batch never ends. */
const PLANNER = [
  'SET LOCAL enable_seqscan = off',
  'SET LOCAL enable_bitmapscan = off',
  'SET LOCAL jit = off',
];

const SEARCH_PATH = `SELECT set_config('search_path', coalesce(string_agg(quote_ident(name), ','), ''), true)
                     FROM unnest(${SHOP_SCHEMAS}) name`;

/** A transaction in which a rule's SQL means what it would in the shop's own code. */
export function inRuleTransaction<T>(
  db: Database,
  rule: Rule,
  work: (tx: Transaction) => Promise<T>,
  { lockTimeoutMs = LOCK_TIMEOUT_MS, readOnly, prelude = [] }: Omit<TransactionOptions, 'zone'> = {},
): Promise<T> {
  return db.transaction(work, {
    zone: rule.zone,
    lockTimeoutMs,
    readOnly,
    prelude: [...PLANNER, ...(rule.definition.preset ? [] : [SEARCH_PATH]), ...prelude],
  });
}
