import type { Sql } from '../../database/database';

// A scan's position is stored, so that replicas share one scan and a restart does not begin it again.

export interface ScanKey {
  rule: string;
  /** `recent` covers the closes of the last hour, and `all` every close that is watched. */
  span: 'recent' | 'all';
}

export interface Progress {
  /** The last history id that was checked. `null` ends the round. */
  afterId: bigint | null;
  /** From the start of a round to the start of the next. */
  everyMs: number;
  error?: string;
}

/** Creates the scan, and makes it due. */
export async function scheduleScan(sql: Sql, { rule, span }: ScanKey): Promise<void> {
  const { onConflict, now } = sql.backend.dialect;
  await sql.run(
    `INSERT INTO ${sql.own.latePaymentScans} (rule, span) VALUES ($1, $2)
     ${onConflict('rule, span')} next_at = ${now}`,
    rule,
    span,
  );
}

/** Takes the scan for one page, if it is due. The claim only saves work: two replicas on one page do no harm. */
export async function claimScan(
  sql: Sql,
  { rule, span }: ScanKey,
  claimMs: number,
): Promise<Pick<Progress, 'afterId'> | undefined> {
  const { now, intervalMs, text } = sql.backend.dialect;
  const scans = sql.own.latePaymentScans;
  const claimed = await sql.run(
    `UPDATE ${scans}
     SET next_at = ${now} + ${intervalMs(claimMs)}, started_at = CASE WHEN after_id IS NULL THEN ${now} ELSE started_at END
     WHERE rule = $1 AND span = $2 AND next_at <= ${now}`,
    rule,
    span,
  );
  if (claimed === 0) return undefined;
  const [scan] = await sql.rows<{ id: string | null }>(
    `SELECT ${text('after_id')} AS id FROM ${scans} WHERE rule = $1 AND span = $2`,
    rule,
    span,
  );
  return { afterId: scan?.id ? BigInt(scan.id) : null };
}

/** An error stays until a whole round has gone by without one. */
export async function saveScan(sql: Sql, { rule, span }: ScanKey, progress: Progress): Promise<void> {
  const { now, intervalMs } = sql.backend.dialect;
  const { afterId, everyMs, error } = progress;
  const ended = afterId === null;
  await sql.run(
    `UPDATE ${sql.own.latePaymentScans}
     SET after_id = $3, next_at = ${ended ? `started_at + ${intervalMs(everyMs)}` : now},
         error = coalesce($4, CASE WHEN ${!ended} OR error_at >= started_at THEN error END),
         error_at = ${error === undefined ? 'error_at' : now}
     WHERE rule = $1 AND span = $2`,
    rule,
    span,
    afterId,
    error ?? null,
  );
}

/** For a page that could not be checked at all. It is tried again when its claim ends. */
export async function saveScanError(sql: Sql, { rule, span }: ScanKey, error: string): Promise<void> {
  await sql.run(
    `UPDATE ${sql.own.latePaymentScans} SET error = $3, error_at = NULL WHERE rule = $1 AND span = $2`,
    rule,
    span,
    error,
  );
}

export async function readScanError(sql: Sql, rule: string): Promise<string | null> {
  const [scan] = await sql.rows<{ error: string | null }>(
    `SELECT max(error) AS error FROM ${sql.own.latePaymentScans} WHERE rule = $1`,
    rule,
  );
  return scan?.error ?? null;
}
