import type { Entry } from '../../check/history';
import { tally } from '../../check/report';
import type { Random } from '../../random';
import type { Stage } from '../../stage/stage';
import { SALE_EVERY_MS, SALE_TIMEOUT_MS, type Findings, type Load, type OpenShop, type Shop } from '../shop';
import { Traffic } from '../traffic';
import { actOn, placeOrder } from './buyer';
import { INITIAL_STOCK, planOrder, SKUS, type Order } from './order';
import { insertSale } from './sale';
import { readStored } from './stored';
import { findViolations } from './violations';

/** Of a sale's buyers, one in this many acts. The rest walk away. */
const SALE_ACTS_EVERY = 20;

export const bundledShop: OpenShop = (...parts) => new BundledShop(...parts);

/** Places, pays, cancels and extends orders over HTTP, and keeps its own record of them. */
class BundledShop implements Shop {
  readonly rule = 'shop.close';
  readonly releasesStock = true;
  readonly traffic: Traffic;
  private readonly orders: Order[] = [];

  constructor(
    private readonly stage: Stage,
    private readonly random: Random,
    private readonly load: Load,
  ) {
    this.traffic = new Traffic(stage);
  }

  get placed(): number {
    return this.orders.length;
  }

  prepare(): Promise<object> {
    return Promise.resolve({});
  }

  async start(): Promise<void> {
    const { traffic } = this;
    for (const sku of SKUS)
      await traffic.client.call('PUT', `/v1/stock/${sku}`, { available: INITIAL_STOCK }, [200, 201]);
    traffic.every(1000 / this.load.ordersPerSecond, () => this.buy());
    traffic.every(SALE_EVERY_MS, () => this.startSale());
  }

  async startSale(): Promise<number> {
    const { traffic } = this;
    const orders = Array.from({ length: this.load.saleSize }, () => this.plan());
    const deadlineMs = Date.now() + SALE_TIMEOUT_MS;
    await traffic.insist(() => insertSale(this.stage.database, orders, deadlineMs));
    traffic.track(Promise.all(orders.map(({ id }) => traffic.publish(id, SALE_TIMEOUT_MS))));
    orders.forEach((order, index) => {
      if (index % SALE_ACTS_EVERY === 0) traffic.track(actOn(traffic.client, order, deadlineMs));
    });
    return deadlineMs;
  }

  async findOverdue(beforeMs: number): Promise<string[]> {
    const rows = await this.stage.database.sql<{ id: string }>(
      `SELECT id FROM order_timeout.orders WHERE status = 'pending' AND expires_at < $1`,
      [new Date(beforeMs)],
    );
    return rows.map(({ id }) => id);
  }

  async hasOpenOrders(): Promise<boolean> {
    const open = `SELECT FROM order_timeout.orders WHERE status = 'pending' LIMIT 1`;
    return (await this.stage.database.sql(open)).length > 0;
  }

  async check(history: Entry[]): Promise<Findings> {
    const stored = await readStored(this.stage.database, history);
    return {
      violations: findViolations(this.orders, stored),
      summary: [
        `${stored.orders.size} orders: ${tally([...stored.orders.values()].map(({ status }) => status))}`,
        `${stored.outcomes.size} payments: ${tally([...stored.outcomes.values()])}`,
      ],
    };
  }

  close(): Promise<void> {
    return this.traffic.close();
  }

  private plan(): Order {
    const id = `order-${this.orders.length}`;
    const order = planOrder(id, this.random.fork(id));
    this.orders.push(order);
    return order;
  }

  private async buy(): Promise<void> {
    const { traffic } = this;
    const order = this.plan();
    const deadlineMs = await placeOrder(traffic.client, order);
    // The shop publishes from memory after its commit, and counts on the sweep should it be killed first.
    const published = this.stage.queuesOnly && traffic.publish(order.id, order.timeoutMs);
    await Promise.all([published, actOn(traffic.client, order, deadlineMs)]);
  }
}
