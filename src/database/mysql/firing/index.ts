import { LOCK_BUDGET_MS } from '../../../config/tuning';
import type { FiringSteps } from '../../firing-steps';
import { inRuleTransaction } from '../../rule/rule-transaction';
import { enterGateSql, waitForFirings } from '../gate';
import { findBadRows } from './find-bad-rows';
import { runFollowUp } from './follow-up';
import { insertWarnings, noteUnmatched, readReleased, storeData, writeHistory } from './history';
import { ordersNeeding, readLines, readTotals } from './lines';
import { lockBudget, lockFreeStock } from './lock-stock';
import { readPage } from './read-page';
import { readStates } from './read-states';
import { change, findMeeting, findTwins, lockRows } from './rows';
import { matchStock, releaseStock } from './stock';
import { trial } from './trial';

export const mysqlFiring: FiringSteps = {
  readPage,
  readStates,
  transaction: (db, rule, work) => inRuleTransaction(db, rule, work, { lockTimeoutMs: LOCK_BUDGET_MS }),
  lockRows,
  change,
  findMeeting,
  findTwins,
  runFollowUp,
  writeHistory,
  storeData,
  noteUnmatched,
  readReleased,
  insertWarnings,
  readTotals,
  readLines,
  ordersNeeding,
  matchStock,
  canLetGo: false,
  lockBudget,
  lockFreeStock,
  releaseStock,
  findBadRows,
  enterGateSql,
  waitForFirings,
  readOnlySql: '(@@read_only <> 0 OR @@innodb_read_only <> 0)',
  trial,
};
