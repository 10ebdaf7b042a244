import { literal } from './sql-text';

export const STATEMENT_TIMEOUT_MS = 30_000;
/** Frees the locks of a frozen or cut-off replica, which would otherwise stall every checkout. */
const IDLE_IN_TRANSACTION_S = 3;
/** Longer than the pool keeps an idle connection. */
const IDLE_S = 600;
const LOCK_TIMEOUT_MS = 5000;

/** The settings outside a transaction. A transaction's own would otherwise outlive it. */
export const AT_REST = settings('+00:00', LOCK_TIMEOUT_MS, IDLE_S);

export const NEW_SESSION = [
  // Under REPEATABLE READ our locks would cover the gaps between rows, and keep new orders from being inserted.
  'SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED',
  // Without strict mode, a value that does not fit is cut in silence. The driver escapes with backslashes.
  `SET sql_mode = TRIM(BOTH ',' FROM CONCAT('STRICT_ALL_TABLES,',
         REPLACE(CONCAT(@@sql_mode, ','), 'NO_BACKSLASH_ESCAPES,', ''))),
       autocommit = 1, completion_type = 0, sql_safe_updates = 0, sql_big_selects = 1,
       sql_select_limit = 18446744073709551615, group_concat_max_len = 1073741824
       /*!80000 , information_schema_stats_expiry = 0, range_optimizer_max_mem_size = 134217728 */
       /*M! , in_predicate_conversion_threshold = 0 */`,
  AT_REST,
];

/** `offset` is such as `+08:00`, or `null` for the server's own zone. */
export function inTransaction(
  offset: string | null,
  lockTimeoutMs = LOCK_TIMEOUT_MS,
  readTimeoutMs?: number,
): string {
  return settings(offset, lockTimeoutMs, IDLE_IN_TRANSACTION_S, readTimeoutMs);
}

/** A lock time-out of 0 means none, as on Postgres. Any other is rounded up to whole seconds. */
function settings(offset: string | null, lockTimeoutMs: number, idleS: number, readTimeoutMs = 0): string {
  const lockS = Math.ceil((lockTimeoutMs || STATEMENT_TIMEOUT_MS) / 1000);
  return `SET time_zone = ${offset === null ? 'DEFAULT' : literal(offset)},
    innodb_lock_wait_timeout = ${lockS}, lock_wait_timeout = ${lockS},
    wait_timeout = ${idleS}, net_write_timeout = ${idleS}, net_read_timeout = ${idleS}
    /*!80000 , max_execution_time = ${readTimeoutMs} */ /*M! , max_statement_time = ${readTimeoutMs / 1000} */`;
}
