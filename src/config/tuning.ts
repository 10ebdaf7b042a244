// The numbers that decide when a row is tried. docs/performance.md says what the throttle and the look-ahead gain.

/** All that one firing may wait for locks: far below the second after which Postgres looks for a deadlock. */
export const LOCK_BUDGET_MS = 150;
/** How often a firing tries for all of its stock rows. Each try holds the free ones for a moment. */
export const STOCK_TRIES = 4;
/** How long a retry that holds nothing may queue for one stock row: as long as a checkout would. */
export const STOCK_QUEUE_MS = 5000;
/** Where busy stock costs a rollback, large batches lock their stock first for this long after one. */
export const BUSY_STOCK_MS = 10_000;
/** A `then` that takes longer, besides a little for each row, is reported: checkouts may be waiting behind it. */
export const SLOW_THEN = { ms: 250, perRowMs: 0.1 };

/** Rows in one transaction of the poller. Each transaction locks the stock rows once, so larger is faster. */
export const POLLER_BATCH = 5000;
/** Wake-ups that are read together. A page with this many rows is a backlog. */
export const WAKE_UP_BATCH = 1000;
/** Rows whose wake-ups have been read and await an answer. Messages for one row each never fill it. */
export const ROWS_IN_HAND = 5 * WAKE_UP_BATCH;
/** Rows in one retry, which may hold stock rows from its start. */
export const RETRY_BATCH = 500;
/** Rows in one search. Rows that share a deadline are all read for each page, so a flash sale should fit in few. */
export const PAGE_SIZE = 100_000;
/** Transactions at once on a backlog: one prepares its batch while the other holds the stock rows. */
export const LANES = 2;

/** Wake-ups get this long to arrive, so that a firing by the sweep means that one did not. */
export const SWEEP_MARGIN_MS = 500;
/** In a quiet shop a row is left this long to its own wake-up, so that its firing shows that the queues work. */
export const OWN_WAKE_UP_MS = 50;
/** From this many wake-ups a second they queue behind each other, so the poller does not wait for them. */
export const BUSY_PER_SECOND = 100;
/** How often a busy rule's poller searches, each time twice as far ahead, and how long its wake-ups gather. */
export const LOOK_AHEAD_MS = 250;
/** How many recent searches the poller judges its pace and the database's clock by. */
export const READINGS = 4;
/**
 * The least time between two batches of upcoming rows, which bounds the transactions that they cost. For a while
 * after one gave way to checkouts it is longer, since each batch takes a buyer's turn at the stock.
 */
export const BATCH_GAP_MS = { usual: 10, contended: 100, forMs: 5000 };

/**
 * The longest that one piece of work keeps another waiting: old rows the newest, a backlog the wake-ups, one
 * rule the messages of others, and a search for bad rows its batch. A row that stays locked this long is set aside.
 */
export const TURN_MS = 1000;
/** Work that fires nothing is followed by a rest this many times as long, so it takes a tenth of a connection. */
export const REST_FACTOR = 9;
/** A search back to `since` reads every row that has fired since. Beyond `freeMs` it takes a hundredth of a connection. */
export const LONG_SEARCH = { freeMs: 250, restFactor: 99 };
/** How many times a batch is halved, in all, where no row fails alone. */
export const HALVINGS = 32;

/** The first back-off of a row that is set aside, which doubles with each attempt, and the longest. */
export const BACK_OFF_MS = {
  failed: [1000, 300_000],
  locked: [100, 2000],
  unconfirmed: [1000, 60_000],
} as const;
/** A locked row queues for its stock only after this many attempts, so that brief locks never wait behind a long one. */
export const QUEUE_AFTER_ATTEMPTS = 3;
/** How long other replicas leave a retry to this one. */
export const RETRY_CLAIM_MS = 2 * STOCK_QUEUE_MS;
/** How often a replica looks for rows that another has set aside, or whose back-off an operator has ended. */
export const RETRY_POLL_MS = 3000;

/**
 * Each rule can use its lanes, its wake-ups' batch and three retries at once, and must never wait for another's.
 * Under a `connection_limit`, HTTP requests get `requestShare` of it.
 */
export const CONNECTIONS = { shared: 4, perRule: LANES + 4, requestShare: 0.25 };

export const connectionsFor = (rules: number): number => CONNECTIONS.shared + CONNECTIONS.perRule * rules;

/** Without the sweep, nothing else notices a timeout that was lowered, so a wake-up waits no longer than this. */
export const REREAD_TIMEOUT_MS = 15_000;

/** The wake-up of a paused rule's due row comes back after as long as the row is overdue, within these bounds. */
export const PAUSED_WAKE_UP_MS = [2000, 60_000] as const;
