import type { Entry } from '../check/history';
import type { Random } from '../random';
import type { Stage } from '../stage/stage';
import type { Traffic } from './traffic';

export const SALE_EVERY_MS = 4000;
export const SALE_TIMEOUT_MS = 1000;
/** Three with a wait queue of their own, and two that take several hops. */
export const TIMEOUTS_MS = [1000, 2000, 5000, 1700, 3400];

export interface Load {
  /** Placed one by one. */
  ordersPerSecond: number;
  /** Orders in each flash sale, which all fall due at one instant. */
  saleSize: number;
}

export interface Period {
  fromMs: number;
  toMs: number;
}

/** Under each kind of violation, what shows it. Every list must be empty. */
export type Violations = Record<string, string[]>;

export interface Findings {
  violations: Violations;
  /** Lines of the report. */
  summary: string[];
}

/** A shop whose orders the replicas close. It places, pays and extends them, and knows what must become of them. */
export interface Shop {
  readonly rule: string;
  /** The service itself gives the stock back. */
  readonly releasesStock: boolean;
  readonly placed: number;
  readonly traffic: Traffic;
  /** Resolves to what the replicas need in their settings file. */
  prepare(): Promise<object>;
  start(): Promise<void>;
  /** Resolves, once the orders are committed, to their deadline. */
  startSale(): Promise<number>;
  /** The open orders that could have closed before this time. */
  findOverdue(beforeMs: number): Promise<string[]>;
  /** Called once no more are placed, and the others have closed: lets the orders close that could not. */
  mend?(): Promise<void>;
  hasOpenOrders(): Promise<boolean>;
  /** `cutOff` are the times in which a replica was frozen, or cut off from the database. */
  check(history: Entry[], cutOff: Period[]): Promise<Findings>;
  close(): Promise<void>;
}

export type OpenShop = (stage: Stage, random: Random, load: Load) => Shop;
