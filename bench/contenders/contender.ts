import type { ChildProcess } from 'node:child_process';
import type { Order } from '../stage/orders';
import type { Addresses } from '../stage/stage';
import type { Transaction } from './by-hand';

export type Tuning<Knob extends string = string> = Record<Knob, number>;

/** One way of closing orders on time. */
export interface Contender<Knob extends string = string> {
  name: string;
  kind: 'product' | 'product in bulk' | 'other build' | 'peer' | 'limit' | 'poller';
  /** The server that it needs besides the database. */
  broker?: 'rabbit' | 'redis';
  /** The module that exports it. Its closing process loads no other contender's library. */
  file: string;
  tuning: Tuning<Knob>;
  /** What serves it better where lateness counts, and not throughput. */
  steadyTuning?: Partial<Tuning<Knob>>;
  /** The product's settings file. The default is none. */
  settings?: string;
  /** The built checkout whose `serve` runs. The default is this one. */
  checkout?: string;
  /** Starts closing, in a process of its own. The product has none: its process is `serve`. */
  work?(addresses: Addresses, transaction: Transaction, tuning: Tuning<Knob>): Promise<void>;
  /** The side of the order service. */
  connect(addresses: Addresses, closer: ChildProcess): Promise<Scheduler>;
}

export interface Scheduler {
  /** Resolves once the order is accepted. */
  schedule(order: Order): Promise<unknown>;
  /** The library's call for many orders at once, where it has one. */
  scheduleMany?(orders: Order[]): Promise<unknown>;
  close(): Promise<unknown>;
}

export interface Job {
  orderId: string;
}

export const QUEUE = 'close-order';

/** Ends the process, and so the run, rather than let a contender that is failing be measured. */
export function fail(error: unknown): never {
  console.error(error);
  process.exit(1);
}
