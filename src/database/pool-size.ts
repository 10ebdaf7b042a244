import type { DatabaseOptions } from './database';

/** A pool takes what it wants, up to its share of the URL's `connection_limit`. */
export function poolSize({ connections = 10, share = 1 }: DatabaseOptions, limit = Infinity): number {
  return Math.max(1, Math.min(connections, Math.floor(limit * share)));
}
