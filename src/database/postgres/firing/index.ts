import { LOCK_BUDGET_MS } from '../../../config/tuning';
import type { FiringSteps } from '../../firing-steps';
import type { OwnTables } from '../../own-tables';
import { inRuleTransaction } from '../../rule/rule-transaction';
import { arrayValue, literal } from '../../sql-text';
import { change, findMeeting, findTwins } from './change-rows';
import { findBadRows } from './find-bad-rows';
import { lockRows } from './lock-rows';
import { lockBudget, lockFreeStock } from './lock-stock';
import { readLines, readTotals } from './read-lines';
import { readPage } from './read-page';
import { readStates } from './read-states';
import { releaseStock } from './release-stock';
import { matchStock, ordersNeeding } from './stock-rows';
import { storeData } from './store-data';
import { trial } from './trial';
import { insertWarnings, readReleased } from './warnings';
import { noteUnmatched, writeHistory } from './write-history';

const gate = (own: OwnTables): string => `hashtext(${literal(own.pause)})`;
const enterGateSql = (own: OwnTables): string => `SELECT pg_advisory_xact_lock_shared(${gate(own)})`;

export const postgresFiring: FiringSteps = {
  readPage,
  readStates,
  transaction: (db, rule, work) =>
    inRuleTransaction(db, rule, work, { lockTimeoutMs: LOCK_BUDGET_MS, prelude: [enterGateSql(rule.own)] }),
  lockRows,
  change,
  findMeeting,
  findTwins,
  runFollowUp: (tx, { sql, takesIds }, _rule, ids) => tx.run(sql, ...(takesIds ? [arrayValue(ids)] : [])),
  writeHistory,
  storeData,
  noteUnmatched,
  readReleased,
  insertWarnings,
  readTotals,
  readLines,
  ordersNeeding,
  matchStock,
  canLetGo: true,
  lockBudget,
  lockFreeStock,
  releaseStock,
  findBadRows,
  enterGateSql,
  async waitForFirings(db) {
    await db.transaction((tx) => tx.run(`SELECT pg_advisory_xact_lock(${gate(db.own)})`), {
      lockTimeoutMs: 0,
    });
  },
  readOnlySql: `current_setting('transaction_read_only')::bool`,
  trial,
};
