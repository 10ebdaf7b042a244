import { activeTraceContext } from '../../observe/spans';
import { Link } from '../link';
import { Publisher } from '../publisher';
import { contentOf, firstHop, listContentsOf, withTrace, type Content } from '../wake-up';
import { readOrderId, readOrderIds, readPublisherOptions, readScheduleOptions } from './arguments';

export { PublishError, type PublishErrorCode } from '../publish-error';

export interface PublisherOptions {
  /** The broker's AMQP URL; for a cluster, an array or a comma-separated list. */
  url: string | string[];
  /** The `namespace` in the service's settings, if they have one. */
  namespace?: string;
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

/** A row's id or, for a key of several columns, their values in the key's order. */
export type OrderId = string | bigint | number | readonly (string | bigint | number)[];

export interface OrderPublisher {
  /**
   * Call it after the order's commit. Resolves on the broker's confirm. Rejects with a `PublishError`, which
   * need not fail the order because the sweep closes it anyway, or with a `TypeError` for a bad argument.
   */
  schedule(orderId: OrderId, options?: ScheduleOptions): Promise<void>;
  /**
   * As `schedule`, for any number of orders, sent in messages of 1,000. If one id is bad, none is sent. After a
   * `PublishError` some may have been; sending them all again does no harm.
   */
  scheduleMany(orderIds: readonly OrderId[] | ReadonlySet<OrderId>, options?: ScheduleOptions): Promise<void>;
  /** Waits for the calls under way, then disconnects. */
  close(): Promise<void>;
}

/** Connects in the background, and reconnects by itself until `close`. */
export function createPublisher(options: PublisherOptions): OrderPublisher {
  const { url, namespace, confirmTimeoutMs, maxPending } = readPublisherOptions(options);
  const link = new Link(url, { name: 'order-timeout client', namespace, heartbeatSeconds: 5 });
  const publisher = new Publisher(link, { maxPending, insist: true });
  const listsUnderWay = new Set<Promise<void>>();

  // One message at a time, so that a long list neither fills the buffer nor shares one time-out.
  async function sendInTurn(contents: Iterable<Content>, timeoutMs: number | undefined): Promise<void> {
    const trace = activeTraceContext();
    for (const content of contents)
      await publisher.publish(
        () => firstHop(link.names, withTrace(content, trace), timeoutMs),
        confirmTimeoutMs,
      );
  }

  return {
    async schedule(orderId, scheduleOptions = {}) {
      const id = readOrderId(orderId);
      const { rule, timeout } = readScheduleOptions(scheduleOptions);
      const content = withTrace(contentOf({ id, rule }), activeTraceContext());
      await publisher.publish(() => firstHop(link.names, content, timeout), confirmTimeoutMs);
    },
    async scheduleMany(orderIds, scheduleOptions = {}) {
      const ids = readOrderIds(orderIds);
      const { rule, timeout } = readScheduleOptions(scheduleOptions);
      const sent = sendInTurn(listContentsOf(ids, rule), timeout);
      listsUnderWay.add(sent);
      await sent.finally(() => listsUnderWay.delete(sent));
    },
    async close() {
      if (listsUnderWay.size > 0) await Promise.allSettled(listsUnderWay);
      await publisher.close();
      await link.close();
    },
  };
}
