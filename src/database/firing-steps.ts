import type { Database, Sql, Transaction } from './database';
import type * as Firing from './firing-values';
import type { OwnTables } from './own-tables';
import type { BoundTable, FollowUp, Release, Rule } from './rule/rule';

/** The steps of a firing that each database takes in its own way. src/firing puts them in order. */
export interface FiringSteps {
  readPage(db: Database, rule: Rule, search: Firing.Search): Promise<Firing.Page>;
  readStates(db: Database, rule: Rule, ids: string[]): Promise<Firing.StatesRead>;

  /** The transaction of one batch. By the end of `lockRows` it has entered the gate. */
  transaction<T>(db: Database, rule: Rule, work: (tx: Transaction) => Promise<T>): Promise<T>;
  /** Passes over rows that someone else has locked, unless told to wait. Resolves to nothing while firing is paused. */
  lockRows(tx: Sql, rule: Rule, ids: string[], wait?: boolean): Promise<Firing.LockedRows | undefined>;
  /** Applies `set` to those of the locked rows that meet the verdict, or claims their markers. */
  change(tx: Sql, rule: Rule, ids: string[], verdict: string): Promise<Firing.Changed>;
  findMeeting(tx: Sql, rule: Rule, ids: string[], condition: string): Promise<string[]>;
  /** The ids that name several rows. */
  findTwins(tx: Sql, rule: Rule, ids: string[]): Promise<string[]>;
  /** Resolves to the number of rows that the statement touched. */
  runFollowUp(tx: Sql, followUp: FollowUp, rule: Rule, ids: string[]): Promise<number>;

  /** Writes history, and queues each entry's event for RabbitMQ and the webhooks that want it. */
  writeHistory(
    tx: Sql,
    to: Firing.Destinations,
    heading: Firing.Heading,
    entries: Firing.HistoryEntry[],
  ): Promise<Firing.Written>;
  /** Adds the rule's `data` to the history just written, and resolves to the rows whose data is too large. */
  storeData(tx: Sql, rule: Rule, written: Firing.Written, ids: string[]): Promise<string[]>;
  /** Notes, on the history just written, each order's lines that had no stock row. */
  noteUnmatched(tx: Sql, rule: string, written: Firing.Written, lines: Map<string, unknown[]>): Promise<void>;
  readReleased(tx: Sql, rule: string, written: Firing.Written, ids: string[]): Promise<Firing.OrderLine[]>;
  insertWarnings(
    tx: Sql,
    rule: string,
    written: Firing.Written,
    warnings: Firing.ReleaseWarning[],
  ): Promise<void>;

  readTotals(tx: Sql, release: Release, ids: string[]): Promise<Firing.Lines>;
  /** By order, its lines that belong to these totals, in the form that history has. */
  readLines(tx: Sql, batches: Firing.Lines[], ids: string[]): Promise<Map<string, unknown[]>>;
  /** For each of the orders that needs one of these stock rows, that row's table and key. */
  ordersNeeding(tx: Sql, rows: Firing.StockRow[], ids: string[]): Promise<Map<string, string>>;
  /** The total of each matching stock row, once for each row that it matches. Only these can be locked and released. */
  matchStock(tx: Sql, batch: Firing.Lines): Promise<Firing.Totals>;
  /** Stock rows can be unlocked again without undoing the batch. */
  canLetGo: boolean;
  lockBudget(tx: Sql, ms: number): LockBudget;
  /** Resolves to the rows that someone else has locked. */
  lockFreeStock(tx: Sql, wanted: Firing.Lines[]): Promise<Firing.StockRow[]>;
  /** Gives the totals back to their stock rows, which must be locked, and resolves to those that had too little reserved. */
  releaseStock(tx: Sql, batch: Firing.Lines): Promise<Firing.Shortage[]>;

  /**
   * The rows that fail alone, each with its own error, when the rule judges or fires them. It changes nothing, and ends
   * after one turn with what it has found, having begun with the first ids.
   */
  findBadRows(db: Database, rule: Rule, ids: string[], attempt: 'judge' | 'fire'): Promise<Firing.BadRow[]>;

  /** A transaction runs this before it reads the pause flag, so that `waitForFirings` waits for it. */
  enterGateSql(own: OwnTables): string;
  /** Resolves once the firings that may have missed a flag, committed just before, have ended. */
  waitForFirings(db: Database): Promise<void>;
  /** True on a server that takes no writes. */
  readOnlySql: string;

  trial: TrialSteps;
}

/** The time that one transaction may still wait for locks. */
export interface LockBudget {
  /** Runs a statement that may need any number of locks. */
  run<T>(statement: () => Promise<T>): Promise<T>;
  /** Locks all of these stock rows, or throws a `StockError`. It never waits for one while it holds another. */
  lockStock(wanted: Firing.Lines[]): Promise<void>;
  /** Last of all, for a lock whose holder is about to commit: from here on a statement may wait briefly. */
  allowBriefWait(): Promise<void>;
  /** Before any other lock: queues for one of the busy rows, takes whichever are free, and resolves to the rest. */
  queueForStock(wanted: Firing.Lines[], busy: Firing.StockRow[]): Promise<Firing.StockRow[]>;
}

/** What a firing needs besides when it is only watched, and rolled back. */
export interface TrialSteps {
  findReadableColumns(sql: Sql, tables: BoundTable[]): Promise<Firing.Readable>;
  /** Resolves to the transaction to fire in, where no statement waits for a lock or runs for longer than the limit. */
  begin(tx: Sql, migrated: boolean, limitMs: number): Promise<Sql>;
  /** As the engine locks them, but also while firing is paused. */
  lockRows(tx: Sql, rule: Rule, ids: string[]): Promise<Firing.LockedRows>;
  readRows(
    tx: Sql,
    rule: Rule,
    ids: string[],
    readable: Firing.Readable,
  ): Promise<Map<string, Firing.Values>>;
  /** By the position of each total that has a stock row. */
  readStock(tx: Sql, batch: Firing.Lines, readable: Firing.Readable): Promise<Map<number, Firing.Values>>;
  /** Raises now what the commit would. */
  checkConstraints(tx: Sql): Promise<void>;
}
