import { formatDuration } from '../config/duration';
import { installationName } from '../config/namespace';

export const PARKED_REASON_HEADER = 'x-parked-reason';
export const PARKED_ID_HEADER = 'x-parked-id';
/** How often a wake-up has found no row. */
export const MISSES_HEADER = 'x-not-found';

/** The exchanges and queues of one namespace. */
export interface BrokerNames {
  /** The others begin with this and a dot. */
  exchange: string;
  expiredExchange: string;
  eventsExchange: string;
  closeQueue: string;
  parkedQueue: string;
  /** Exists only while someone reads the parked queue. */
  parkedLock: string;
  waitQueue(timeoutMs: number): string;
}

export function brokerNames(namespace: string | undefined): BrokerNames {
  const exchange = installationName(namespace);
  return {
    exchange,
    expiredExchange: `${exchange}.expired`,
    eventsExchange: `${exchange}.events`,
    closeQueue: `${exchange}.close`,
    parkedQueue: `${exchange}.parked`,
    parkedLock: `${exchange}.parked.lock`,
    waitQueue: (timeoutMs) => `${exchange}.wait.${formatDuration(timeoutMs)}`,
  };
}
