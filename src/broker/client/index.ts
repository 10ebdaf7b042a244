import { Link } from '../link';
import { Publisher } from '../publisher';
import { firstHop } from '../wake-up';
import { readPublisherOptions, readSchedule } from './arguments';

export { PublishError, type PublishErrorCode } from '../publish-error';

export interface PublisherOptions {
  /** The broker's AMQP URL; for a cluster, an array or a comma-separated list. */
  url: string | string[];
  /** How long `schedule` waits for the broker's confirm, reconnecting included. Default 10,000. */
  confirmTimeoutMs?: number;
  /** How many calls may await their confirm; further ones reject at once. Default 10,000. */
  maxPending?: number;
}

export interface ScheduleOptions {
  /** The order's timeout, such as `30m`. Without it, the service reads the deadline from the row. */
  timeout?: string;
  /** The one rule to check. Without it, every rule on the default table is. */
  rule?: string;
}

export interface OrderPublisher {
  /**
   * Call it after the order's commit. Resolves on the broker's confirm. Rejects with a `PublishError`, which
   * need not fail the order because the sweep closes it anyway, or with a `TypeError` for a bad argument.
   */
  schedule(orderId: string | bigint | number, options?: ScheduleOptions): Promise<void>;
  /** Waits for the calls under way, then disconnects. */
  close(): Promise<void>;
}

/** Connects in the background, and reconnects by itself until `close`. */
export function createPublisher(options: PublisherOptions): OrderPublisher {
  const { url, confirmTimeoutMs, maxPending } = readPublisherOptions(options);
  const link = new Link(url, { name: 'order-timeout client', heartbeatSeconds: 5 });
  const publisher = new Publisher(link, { maxPending, insist: true });
  return {
    async schedule(orderId, scheduleOptions = {}) {
      const { id, rule, timeout } = readSchedule(orderId, scheduleOptions);
      await publisher.publish(() => firstHop({ id, rule }, timeout), confirmTimeoutMs);
    },
    async close() {
      await publisher.close();
      await link.close();
    },
  };
}
