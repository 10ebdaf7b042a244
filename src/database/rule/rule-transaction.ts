import type { Database, Transaction, TransactionOptions } from '../database';
import type { Rule } from './rule';

/** Under Postgres's `deadlock_timeout`, so that in a deadlock with a checkout it is we who give way. */
export const LOCK_TIMEOUT_MS = 500;

/** A transaction in which a rule's SQL means what it would in the shop's own code. `work` may run a second time. */
export function inRuleTransaction<T>(
  db: Database,
  rule: Rule,
  work: (tx: Transaction) => Promise<T>,
  options: Omit<TransactionOptions, 'zone'> = {},
): Promise<T> {
  return db.backend.catalog.inRuleTransaction(db, rule, work, options);
}
