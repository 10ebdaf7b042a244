import type { Checks } from '../../checks';
import { arrayValue, literal } from '../../sql-text';
import { checkRowSecurity } from './check-row-security';
import { describeServer } from './describe-server';
import { planStatements } from './plan-statements';
import { mayRead, readDefault } from './read-columns';
import {
  createIndexSql,
  estimateRows,
  readLineScans,
  readPartialUniqueIndexes,
  readScans,
} from './read-plans';
import { readStockSamples } from './read-stock-samples';

export const postgresChecks: Checks = {
  describeServer,
  ownAccess: ({ own }) => `owns the schema ${own.schema}`,
  async planStatements(db, rule) {
    // Row-level security first: a policy can raise an error of its own, which would only mislead.
    const security = await checkRowSecurity(db, rule);
    if (security.some(({ level }) => level === 'fatal')) return security;
    return [...security, ...(await planStatements(db, rule))];
  },
  findHazards: () => Promise.resolve([]),
  readScans,
  readLineScans,
  estimateRows,
  readPartialUniqueIndexes,
  indexesExpressions: true,
  createIndexSql,
  readDefault,
  mayRead,
  readStockSamples,
  countPendingOrders: (db) =>
    db.transaction(({ models }) => models.order.count({ where: { status: 'pending' } }), { readOnly: true }),
  amongSql: (id, ids) => id.among(literal(arrayValue(ids))),
};
