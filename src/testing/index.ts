import { readTestOptions } from '../config/library-options';
import type { Duration, Settings } from '../config/settings-input';
import { fireAhead } from './fire-ahead';
import type { FireDueResult } from './result';

export type { FailedRow, FiredRow, FireDueResult } from './result';

export interface FireDueOptions {
  /** A test database. It never comes from the environment, because this closes real orders early. */
  databaseUrl: string;
  /** As for `createService`. */
  settings?: Settings | string;
  /** Fires what will be due this much later. Default `0s`. */
  ahead?: Duration;
}

/**
 * Fires every row that is due, or will be within `ahead`, through the code that the service uses. It migrates if it
 * must, needs no broker, sends no event, and leaves nothing open. A mistake in a rule rejects with a `ConfigError`.
 */
export async function fireDue(options: FireDueOptions): Promise<FireDueResult> {
  return fireAhead(readTestOptions(options));
}
