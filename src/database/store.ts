import type { TraceContext } from '../observe/trace-context';
import type { Database, Sql } from './database';
import type { Rule } from './rule/rule';
import type { Source } from './rule/source';

/** The claims and upserts on our own tables, which each database needs in its own way. */
export interface Store {
  /** For the rows that may still be eligible. A `skip` for the same deadline stands, and so does a postponement. Resolves to how many it wrote. */
  writeHolds(tx: Sql, rule: Rule, holds: NewHolds): Promise<number>;
  /** Claims a batch of holds of the kind whose back-off has ended, those with the fewest attempts first. */
  claimRetries(db: Database, rule: Rule, kind: RetryKind): Promise<Retries[]>;
  /** Leaves out the rows that are no longer due, are set aside, or are claimed by another replica. */
  claimRows(tx: Sql, rule: Rule, rows: RequestedRow[], claimMs: number): Promise<RowClaim[]>;
  /** Claims the records of those rows that are due and have no call under way, whatever its deadline was. */
  openCalls(tx: Sql, rule: Rule, rows: RequestedRow[], claimMs: number): Promise<OpenedCall[]>;
  /** Takes due batches, of about `events` events in all, and keeps other replicas off them for `claimMs`. */
  claimOutbox(db: Database, events: number, claimMs: number): Promise<OutboxBatch[]>;
  /** Takes due deliveries, unless the webhook is resting, and keeps other replicas off them for `claimMs`. */
  claimDeliveries(db: Database, webhook: string, room: Room, claimMs: number): Promise<Delivery[]>;
  /** Sets or moves a timer. One that has fired starts again, unless nothing about it changes. */
  putTimer(tx: Sql, timer: NewTimer): Promise<TimerTimes>;
}

export interface NewHolds {
  state: 'failed' | 'locked' | 'unconfirmed';
  /** By id. */
  reasons: Map<string, string>;
  /** What found the rows. History gives it as the source if a retry fires them. */
  source: Source;
  /** By id, in place of the state's own back-off. */
  waitsMs?: Record<string, number | undefined>;
}

/** Each kind is retried apart from the others: rows that met a lock, rows that keep meeting one, and the rest. */
export type RetryKind = 'locked' | 'stuck' | 'failed';

export interface Retries {
  ids: string[];
  source: Source;
  /** When the claim ends. A hold that still ends then has not been renewed since. */
  claim: Date;
}

/** A due row, to be sent to a rule's endpoint. */
export interface RequestedRow {
  id: string;
  source: Source;
  /** The retrier's claim on the row's hold, which the request takes over. */
  claim?: Date;
}

/** A row whose hold says that this replica is sending it to the rule's endpoint. */
export interface RowClaim {
  row: RequestedRow;
  /** Those that have failed so far. */
  attempts: number;
  dueValue: string;
  dueAtMs: number;
  /** When the claim ends. A hold that still ends then has not been taken over. */
  untilMs: number;
}

/** One claim on the record of one row's calls. */
export interface CallKey {
  id: string;
  claim: string;
}

export interface OpenedCall extends CallKey {
  data: string | null;
  /** The row had not been called before. */
  isFirst: boolean;
  trace: TraceContext | null;
}

/** The events of one type that one transaction stored. */
export interface OutboxBatch {
  id: string;
  event: string;
  historyIds: string[];
}

/** How many requests may start. */
export interface Room {
  total: number;
  /** How many of them may be retries. They go after first attempts, unless `retriesFirst`. */
  retries: number;
  retriesFirst: boolean;
}

export interface Delivery {
  historyId: string;
  attempts: number;
}

/** A deadline as a caller gives it. A delay counts from now by the database's clock. */
export type GivenDeadline = { delayMs: number } | { at: Date };

export interface NewTimer {
  key: string;
  event: string;
  /** JSON text. */
  data: string | null;
  deadline: GivenDeadline;
}

export interface TimerTimes {
  dueAtMs: number;
  firedAtMs: number | null;
  /** The database's clock. */
  nowMs: number;
}
