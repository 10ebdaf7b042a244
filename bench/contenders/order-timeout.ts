import { basename, resolve } from 'node:path';
import { createPublisher } from '../../dist/broker/client';
import type { Order } from '../stage/orders';
import type { Addresses } from '../stage/stage';
import type { Contender, Scheduler } from './contender';

function connect({ amqpUrl }: Addresses): Required<Scheduler> {
  const publisher = createPublisher({ url: amqpUrl });
  const options = (order?: Order) => (order?.timeoutMs ? { timeout: `${order.timeoutMs}ms` } : {});
  return {
    schedule: (order) => publisher.schedule(order.id, options(order)),
    scheduleMany: (orders) =>
      publisher.scheduleMany(
        orders.map(({ id }) => id),
        options(orders[0]),
      ),
    close: () => publisher.close(),
  };
}

/** A message for each order. */
export const orderTimeout: Contender = {
  name: 'order-timeout',
  kind: 'product',
  broker: 'rabbit',
  file: __filename,
  tuning: {},
  connect: (addresses) => Promise.resolve({ ...connect(addresses), scheduleMany: undefined }),
};

export const orderTimeoutInBulk: Contender = {
  ...orderTimeout,
  name: 'order-timeout, scheduleMany',
  kind: 'product in bulk',
  connect: (addresses) => Promise.resolve(connect(addresses)),
};

/** Another release, or this one with a change, named after its folder. */
export function otherBuild(folder: string): Contender {
  const checkout = resolve(folder);
  return { ...orderTimeout, name: basename(checkout), kind: 'other build', checkout };
}
