import { basename, resolve } from 'node:path';
import { createPublisher } from '../../dist/broker/client';
import type { Contender } from './contender';

export const orderTimeout: Contender = {
  name: 'order-timeout',
  kind: 'product',
  file: __filename,
  tuning: {},
  connect({ amqpUrl }) {
    const publisher = createPublisher({ url: amqpUrl });
    return Promise.resolve({
      schedule: ({ id, timeoutMs }) => publisher.schedule(id, timeoutMs ? { timeout: `${timeoutMs}ms` } : {}),
      close: () => publisher.close(),
    });
  },
};

/** Another release, or this one with a change, named after its folder. */
export function otherBuild(folder: string): Contender {
  const checkout = resolve(folder);
  return { ...orderTimeout, name: basename(checkout), kind: 'other build', checkout };
}
