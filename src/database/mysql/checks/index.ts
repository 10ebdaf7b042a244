import type { Checks } from '../../checks';
import { bind } from '../sql-text';
import { describeServer } from './describe-server';
import { findHazards } from './find-hazards';
import { planStatements } from './plan-statements';
import { mayRead, readDefault } from './read-columns';
import { createIndexSql, estimateRows, readLineScans, readScans } from './read-plans';
import { readStockSamples } from './read-stock-samples';

export const mysqlChecks: Checks = {
  describeServer,
  ownAccess: ({ own }) => `has SELECT, INSERT, UPDATE and DELETE on the tables ${own.schema}_…`,
  planStatements,
  findHazards,
  readScans,
  readLineScans,
  estimateRows,
  // MySQL has no partial indexes.
  readPartialUniqueIndexes: () => Promise.resolve([]),
  indexesExpressions: false,
  createIndexSql,
  readDefault,
  mayRead,
  readStockSamples,
  // The bundled shop has no tables here.
  countPendingOrders: () => Promise.resolve(0),
  amongSql: (id, ids) => bind(id.among('$1'), [id.list(ids)]),
};
