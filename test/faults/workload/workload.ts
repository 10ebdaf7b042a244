import { setTimeout as sleep } from 'node:timers/promises';
import { createPublisher, type OrderPublisher } from '../../../src/broker/client';
import type { Random } from '../random';
import type { Stage } from '../stage/stage';
import { actOn, placeOrder } from './buyer';
import { INITIAL_STOCK, planOrder, SKUS, type Order } from './order';
import { insertSale } from './sale';
import { ShopClient } from './shop-client';

const SALE_EVERY_MS = 4000;
const SALE_TIMEOUT_MS = 1000;
/** Of a sale's buyers, one in this many acts. The rest walk away. */
const SALE_ACTS_EVERY = 20;
/** Placing slows down at this many orders under way, so that an outage cannot pile up requests without end. */
const MAX_UNDER_WAY = 100;
const RETRY_MS = 300;

export interface Load {
  /** Placed over HTTP. */
  ordersPerSecond: number;
  /** Orders in each flash sale, which all fall due at one instant. */
  saleSize: number;
}

/** Places, pays, cancels and extends orders, and keeps its own record of them. */
export class Workload {
  readonly orders: Order[] = [];
  readonly shop: ShopClient;
  private readonly underWay = new Set<Promise<unknown>>();
  private readonly abandon = new AbortController();
  private readonly publisher: OrderPublisher;
  private readonly timers: NodeJS.Timeout[] = [];

  constructor(
    private readonly stage: Stage,
    private readonly random: Random,
    private readonly load: Load,
  ) {
    this.shop = new ShopClient(stage, this.abandon.signal);
    this.publisher = createPublisher({ url: stage.amqpUrls });
  }

  async start(): Promise<void> {
    for (const sku of SKUS)
      await this.shop.call('PUT', `/v1/stock/${sku}`, { available: INITIAL_STOCK }, [200, 201]);
    const every = (intervalMs: number, work: () => Promise<unknown>) =>
      setInterval(() => {
        if (this.underWay.size < MAX_UNDER_WAY) this.track(work());
      }, intervalMs);
    this.timers.push(
      every(1000 / this.load.ordersPerSecond, () => this.buy()),
      every(SALE_EVERY_MS, () => this.startSale()),
    );
  }

  /** Resolves, once the orders are committed, to their deadline. */
  async startSale(): Promise<number> {
    const orders = Array.from({ length: this.load.saleSize }, () => this.plan());
    const deadlineMs = Date.now() + SALE_TIMEOUT_MS;
    await this.insist(() => insertSale(this.stage, orders, deadlineMs));
    this.track(Promise.all(orders.map(({ id }) => this.publish(id, SALE_TIMEOUT_MS))));
    orders.forEach((order, index) => {
      if (index % SALE_ACTS_EVERY === 0) this.track(actOn(this.shop, order, deadlineMs));
    });
    return deadlineMs;
  }

  stopPlacing(): void {
    this.timers.forEach(clearInterval);
  }

  get idle(): boolean {
    return this.underWay.size === 0;
  }

  async close(): Promise<void> {
    this.stopPlacing();
    this.abandon.abort();
    await this.publisher.close();
  }

  private plan(): Order {
    const id = `order-${this.orders.length}`;
    const order = planOrder(id, this.random.fork(id));
    this.orders.push(order);
    return order;
  }

  private async buy(): Promise<void> {
    const order = this.plan();
    const deadlineMs = await placeOrder(this.shop, order);
    // The shop publishes from memory after its commit, and counts on the sweep should it be killed first.
    const published = this.stage.queuesOnly && this.publish(order.id, order.timeoutMs);
    await Promise.all([published, actOn(this.shop, order, deadlineMs)]);
  }

  private publish(id: string, timeoutMs: number): Promise<void> {
    return this.insist(() => this.publisher.schedule(id, { timeout: `${timeoutMs}ms` }));
  }

  private async insist(work: () => Promise<void>): Promise<void> {
    for (;;) {
      this.abandon.signal.throwIfAborted();
      try {
        await work();
        return;
      } catch {
        await sleep(RETRY_MS);
      }
    }
  }

  private track(work: Promise<unknown>): void {
    const tracked = work
      .catch((error: unknown) => {
        if (!this.abandon.signal.aborted) throw error;
      })
      .finally(() => this.underWay.delete(tracked));
    this.underWay.add(tracked);
  }
}
