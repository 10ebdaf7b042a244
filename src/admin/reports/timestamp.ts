const EARLIEST_MS = Date.parse('0001-01-01T00:00:00.000Z');
const LATEST_MS = Date.parse('9999-12-31T23:59:59.999Z');

export function timestampOf(ms: number): string;
export function timestampOf(ms: number | null): string | null;
export function timestampOf(ms: number | null): string | null {
  // An epoch column in the wrong unit can lie beyond the years that have four digits.
  return ms === null ? null : new Date(Math.min(Math.max(ms, EARLIEST_MS), LATEST_MS)).toISOString();
}
