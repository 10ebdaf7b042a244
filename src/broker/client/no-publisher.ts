import { readOrderId, readOrderIds, readScheduleOptions } from './arguments';
import type { OrderPublisher } from './';

/** For `broker: off`, where the sweep finds the rows. It checks the arguments, so that code stays right for a broker. */
export const noPublisher: OrderPublisher = {
  schedule: (orderId, options = {}) => check(() => [readOrderId(orderId), readScheduleOptions(options)]),
  scheduleMany: (orderIds, options = {}) =>
    check(() => [readOrderIds(orderIds), readScheduleOptions(options)]),
  close: () => Promise.resolve(),
};

/** A bad argument rejects, and does not throw. */
async function check(read: () => unknown): Promise<void> {
  await Promise.resolve().then(read);
}
