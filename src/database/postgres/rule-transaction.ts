import type { Database, Transaction, TransactionOptions } from '../database';
import { serverError } from '../errors';
import { HiddenRowsError } from '../rule/hidden-rows-error';
import type { Rule } from '../rule/rule';
import { LOCK_TIMEOUT_MS } from '../rule/rule-transaction';
import { findRowsHiddenSoFar } from './row-security/hidden-rows';
import { findTableUses, type TableUse } from './row-security/table-uses';
import { useShopSchemas } from './search-path';

/** A burst outdates the statistics, and a plan that reads a whole table or index for each batch never ends. */
const PLANNER = [
  'SET LOCAL enable_seqscan = off',
  'SET LOCAL enable_bitmapscan = off',
  'SET LOCAL jit = off',
];

/** Makes Postgres refuse any query that a policy applies to, even one that allows all. It costs nothing. */
const REFUSE_POLICIES = 'SET LOCAL row_security = off';
const REFUSED = '42501';

/** The rules that have met a policy, and how each reaches its tables. */
const underPolicies = new WeakMap<Rule['definition'], TableUse[]>();

type Options = Omit<TransactionOptions, 'zone'>;

/**
 * A transaction in which a rule's SQL means what it would in the shop's own code. It fails, and is rolled back,
 * if row-level security could have hidden a row from it: a hidden payment would close a paid order.
 * `work` runs a second time when the rule first meets a policy.
 */
export async function inRuleTransaction<T>(
  db: Database,
  rule: Rule,
  work: (tx: Transaction) => Promise<T>,
  options: Options,
): Promise<T> {
  if (rule.definition.preset) return open(db, rule, work, options, []);
  const uses = underPolicies.get(rule.definition);
  try {
    if (!uses) return await open(db, rule, work, options, [useShopSchemas(db), REFUSE_POLICIES]);
    return await open(db, rule, (tx) => checkingPolicies(tx, uses, work), options, [useShopSchemas(db)]);
  } catch (error) {
    if (serverError(error)?.code !== REFUSED) throw error;
    // The first policy, or a view or function that has changed since we looked.
    const current = await expectPolicies(db, rule);
    if (JSON.stringify(current) === JSON.stringify(uses)) throw error;
    return open(db, rule, (tx) => checkingPolicies(tx, current, work), options, [useShopSchemas(db)]);
  }
}

/** From now on the rule's transactions let policies apply, and check before they commit that those hide nothing. */
export async function expectPolicies(db: Database, rule: Rule): Promise<TableUse[]> {
  const uses = await readTableUses(db, rule);
  underPolicies.set(rule.definition, uses);
  return uses;
}

export function readTableUses(db: Database, rule: Rule): Promise<TableUse[]> {
  return open(db, rule, (tx) => findTableUses(tx, rule), { readOnly: true }, [useShopSchemas(db)]);
}

async function checkingPolicies<T>(
  tx: Transaction,
  uses: TableUse[],
  work: (tx: Transaction) => Promise<T>,
): Promise<T> {
  const result = await work(tx);
  const hidden = await findRowsHiddenSoFar(tx, uses);
  if (hidden.length > 0) throw new HiddenRowsError(hidden);
  return result;
}

function open<T>(
  db: Database,
  rule: Rule,
  work: (tx: Transaction) => Promise<T>,
  { lockTimeoutMs = LOCK_TIMEOUT_MS, prelude = [], ...options }: Options,
  settings: string[],
): Promise<T> {
  return db.transaction(work, {
    ...options,
    zone: rule.zone,
    lockTimeoutMs,
    prelude: [...PLANNER, ...settings, ...prelude],
  });
}
