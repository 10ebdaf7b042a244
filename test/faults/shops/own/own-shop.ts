import { setTimeout as sleep } from 'node:timers/promises';
import type { Entry } from '../../check/history';
import type { Random } from '../../random';
import { instantAt, type Database } from '../../stage/database';
import type { Stage } from '../../stage/stage';
import { SALE_EVERY_MS, SALE_TIMEOUT_MS, TIMEOUTS_MS } from '../shop';
import type { Findings, Load, OpenShop, Period, Shop } from '../shop';
import { Traffic } from '../traffic';
import { Endpoint } from './endpoint';
import { Operator } from './operator';
import { Storefront } from './storefront';
import { baseRule, createTables, RULE, setAction, UNPAID } from './tables';
import { checkOwnShop } from './violations';

export type Action = 'set' | 'call';

/** Of each sale's orders, this many are acted on. The other buyers walk away. */
const ACTS_IN_SALE = 4;
const SALES_PER_BRAKE = 8;
const MORE_TIME_MS = 2500;
const RETRY_ROWS_EVERY_MS = 15_000;

export const OWN_SHOP_LOAD: Load = { ordersPerSecond: 2, saleSize: 30 };

export const ownShop =
  (action: Action): OpenShop =>
  (...parts) =>
    new OwnShop(action, ...parts);

/** A shop with its own tables and its own checkout, which only publishes its orders. */
export class OwnShop implements Shop {
  readonly rule = RULE;
  readonly releasesStock: boolean;
  readonly traffic: Traffic;
  readonly storefront: Storefront;
  readonly operator: Operator;
  readonly endpoint: Endpoint | undefined;
  readonly database: Database;
  readonly brakeOver: number;
  /** The ids are the numbers from 1 to this one. */
  placed = 0;

  constructor(
    action: Action,
    stage: Stage,
    private readonly random: Random,
    private readonly load: Load,
  ) {
    this.database = stage.database;
    this.releasesStock = action === 'set';
    this.brakeOver = SALES_PER_BRAKE * load.saleSize;
    this.traffic = new Traffic(stage);
    this.storefront = new Storefront(this.database, this.traffic);
    this.operator = new Operator(this.database, this.traffic);
    this.endpoint = action === 'call' ? new Endpoint(this.database, random.fork('endpoint')) : undefined;
  }

  async prepare(): Promise<object> {
    const { database } = this;
    await createTables(database);
    const action = (await this.endpoint?.start()) ?? setAction(database);
    return {
      rules: { [RULE]: { ...baseRule(database), ...action, brake: { over: this.brakeOver, per: '1d' } } },
    };
  }

  start(): Promise<void> {
    const { traffic, operator } = this;
    traffic.every(1000 / this.load.ordersPerSecond, () => this.buy());
    traffic.every(SALE_EVERY_MS, () => this.startSaleUnlessBehind());
    traffic.every(RETRY_ROWS_EVERY_MS, () => operator.retryRows());
    void traffic.unlessAbandoned(operator.watchBrake());
    return Promise.resolve();
  }

  async startSale(): Promise<number> {
    const { traffic } = this;
    const ids = Array.from({ length: this.load.saleSize }, () => ++this.placed);
    const deadlineMs = Date.now() + SALE_TIMEOUT_MS;
    await this.storefront.insertSale(ids, deadlineMs);
    traffic.track(
      traffic.insist(() => traffic.publisher.scheduleMany(ids, { timeout: `${SALE_TIMEOUT_MS}ms` })),
    );
    traffic.track(Promise.all(ids.slice(0, ACTS_IN_SALE).map((id) => this.actOn(id, deadlineMs))));
    return deadlineMs;
  }

  async findOverdue(beforeMs: number): Promise<string[]> {
    const { postponedUntilMs } = this.operator;
    const ids = await this.findUnpaid(
      `faulty = 0 AND due_at < ${instantAt(beforeMs)} ORDER BY due_at LIMIT 100`,
    );
    return ids.filter((id) => (postponedUntilMs.get(id) ?? 0) < beforeMs).map(String);
  }

  async mend(): Promise<void> {
    const faulty = await this.findUnpaid('faulty = 1');
    if (faulty.length === 0) return;
    await this.database.sql(`UPDATE orders SET faulty = 0 WHERE id IN (${faulty.join()})`);
    this.traffic.track(this.operator.retryRows());
  }

  async hasOpenOrders(): Promise<boolean> {
    return (await this.findUnpaid('true LIMIT 1')).length > 0;
  }

  check(history: Entry[], cutOff: Period[]): Promise<Findings> {
    return checkOwnShop(this, history, cutOff);
  }

  close(): Promise<void> {
    this.endpoint?.close();
    return this.traffic.close();
  }

  private async findUnpaid(condition: string): Promise<number[]> {
    const rows = await this.database.sql<{ id: number }>(
      `SELECT id FROM orders WHERE status = ${UNPAID} AND ${condition}`,
    );
    return rows.map(({ id }) => id);
  }

  /** So that the load is what the machine can carry, and an outage piles up only a few sales. */
  private async startSaleUnlessBehind(): Promise<void> {
    const beyondTwoSales = `faulty = 0 LIMIT 1 OFFSET ${2 * this.load.saleSize}`;
    const isBehind = await this.findUnpaid(beyondTwoSales).then(
      (ids) => ids.length > 0,
      () => true,
    );
    if (!isBehind) await this.startSale();
  }

  private async buy(): Promise<void> {
    const id = ++this.placed;
    const timeoutMs = this.random.fork(`timeout ${id}`).pick(TIMEOUTS_MS);
    const deadlineMs = Date.now() + timeoutMs;
    await this.storefront.checkOut(id, deadlineMs);
    await Promise.all([this.traffic.publish(String(id), timeoutMs), this.actOn(id, deadlineMs)]);
  }

  /** Buyers and support act close to the deadline, so that they race the close. */
  private async actOn(id: number, deadlineMs: number): Promise<void> {
    const { storefront, operator, endpoint } = this;
    const random = this.random.fork(`act ${id}`);
    const [share, offsetMs] = [random.between(1, 100), random.between(-250, 100)];
    if (share <= 40) return;
    await sleep(Math.max(0, deadlineMs + offsetMs - Date.now()));
    if (share <= 70) await storefront.pay(id);
    else if (share <= 85) await operator.postpone(id, deadlineMs + MORE_TIME_MS);
    // The endpoint does not look at the deadline, so a call that has begun would beat an extension.
    else if (share <= 93 && !endpoint) await storefront.extend(id, deadlineMs + MORE_TIME_MS);
    else await operator.fire(id);
  }
}
