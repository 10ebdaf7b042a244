import { z } from 'zod';

/** With `order_timeout_` before it, the 63 bytes beyond which Postgres cuts a name short. */
const MAX_LENGTH = 49;

const REMEDY = `A namespace is 1 to ${MAX_LENGTH} lower-case letters, digits and _, such as staging.`;

/** It stands unquoted in SQL and in the names of queues, which this pattern makes safe. */
export const namespace = z.string(REMEDY).regex(new RegExp(`^[a-z0-9_]{1,${MAX_LENGTH}}$`), REMEDY);

/** The events' source, and how the names of the exchanges and queues begin. */
export function installationName(namespace: string | undefined): string {
  return namespace === undefined ? 'order-timeout' : `order-timeout-${namespace}`;
}
