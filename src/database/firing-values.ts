// What the steps of a firing take and give, on any database.
import type { Settings } from '../config/settings';
import type { TraceContext } from '../observe/trace-context';
import type { ErrorKind } from './errors';
import type { HoldState } from './generated/enums';
import type { Release } from './rule/rule';

/** Each locked row's deadline, by id. It is read with the lock because `set` may change it. */
export type LockedRows = Map<string, number | null>;

export interface Changed {
  rows: { id: string; event?: string; data?: string | null }[];
  /** `when` still seems to hold for one of them. A subquery in it may not have seen the change yet. */
  suspect: boolean;
}

/** Where events go. */
export type Destinations = Pick<Settings, 'webhooks' | 'brokerOff'>;

export interface HistoryEntry {
  id: string;
  dueAtMs?: number | null;
  event?: string;
  /** JSON text. */
  data?: string | null;
}

/** What the entries of one batch share. */
export interface Heading {
  rule: string;
  source: string;
  /** For the entries that name none. */
  event?: string;
  releases?: Release[];
  /** Each entry's trace, by position. Absent where none has one. */
  traces?: (TraceContext | undefined)[];
}

export interface Written {
  firedAtMs: number;
  firstId: bigint;
  /** What history now says was released. */
  toRelease: Lines[];
  /** The entries for which no release found a line. */
  withoutLines: string[];
}

/** One for each stock key, as the database spells it. The sums stay text, so that decimals stay exact. */
export type Totals = [quantity: string, ...key: (string | null)[]][];

/** What a batch of orders gives back through one release. */
export interface Lines {
  release: Release;
  totals: Totals;
}

/** A line as history has it. */
export interface OrderLine {
  id: string;
  to: string;
  line: Record<string, string | number | null>;
  quantity: number;
}

/** A row of stock, with what a batch gives back to it. */
export interface StockRow {
  release: Release;
  total: Totals[number];
}

export function rowsOf({ release, totals }: Lines): StockRow[] {
  return totals.map((total) => ({ release, total }));
}

/** A stock row whose `subtract` counter was less than a batch's total. */
export interface Shortage extends StockRow {
  missing: number;
}

export const NEEDS_LOCKED_ROW = 'it needs a row that another transaction has locked';

/** The orders that need these stock rows cannot fire now. The others of their batch can. */
export class StockError extends Error {
  constructor(
    readonly rows: StockRow[],
    readonly state: 'locked' | 'failed',
    message: string,
  ) {
    super(message);
  }
}

export const WARNING_KINDS = ['no_lines', 'no_stock_row', 'below_zero', 'fraction_lost'] as const;
export type WarningKind = (typeof WARNING_KINDS)[number];

/** An order that fired, but whose stock may not be what the shop expects. */
export interface ReleaseWarning {
  id: string;
  kind: WarningKind;
  /** The lines concerned, in the form that history has. */
  lines: unknown[];
}

export interface BadRow {
  id: string;
  kind: ErrorKind;
  message: string;
}

/** The last row of a page: its due column as text, and its id. */
export type Cursor = [position: string, id: string];

export interface Search {
  /** How long ago the deadline must have passed. A negative margin also lists upcoming rows. */
  marginMs: number;
  /** Only rows that fell due within this time. */
  withinMs?: number;
  limit?: number;
  newestFirst?: boolean;
  /** For a rule without `set`, search all the way back to its `since`, and not only the last day. */
  backToSince?: boolean;
  after?: Cursor;
  /** For a report: these rows, in place of those that await firing. */
  where?: string;
  statementTimeoutMs?: number;
}

export interface Page {
  due: string[];
  /** Earliest first. */
  upcoming: { id: string; dueAtMs: number }[];
  /** The database's clock is at least this far ahead of `performance.now()`. It may be absent where no row is upcoming. */
  clockAheadMs?: number;
  /** Where the page is full. */
  next?: Cursor;
}

export interface Hold {
  state: HoldState;
  reason: string | null;
  attempts: number;
  /** In the past where the row waits for the retrier. */
  untilMs: number | null;
}

/** Where a row stands with one rule. */
export interface RowState {
  id: string;
  /** `marked`: a rule without `set` has fired for this deadline. A row with no deadline is `ineligible`. */
  state: 'ineligible' | 'marked' | 'waiting' | 'due';
  dueAtMs: number | null;
  /** Only on a due row. */
  hold: Hold | null;
}

export interface StatesRead {
  /** The database's clock. */
  nowMs: number;
  paused: boolean;
  /** Of two rows with one id, the last stands for both. */
  rows: RowState[];
}

/** A row's columns, as the database prints them. */
export type Values = Record<string, string | null>;

/** By the table's oid, the columns that this user may read. */
export type Readable = Map<number, string[]>;
