import type { Store } from '../../store';
import { claimRows, openCalls } from './claim-rows';
import { claimDeliveries, claimOutbox } from './events';
import { claimRetries, writeHolds } from './holds';
import { putTimer } from './timers';

export const postgresStore: Store = {
  writeHolds,
  claimRetries,
  claimRows,
  openCalls,
  claimOutbox,
  claimDeliveries,
  putTimer,
};
