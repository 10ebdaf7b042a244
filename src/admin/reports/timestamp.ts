export function timestampOf(ms: number): string;
export function timestampOf(ms: number | null): string | null;
export function timestampOf(ms: number | null): string | null {
  // An epoch column in the wrong unit can lie beyond the years that have four digits.
  return ms === null ? null : new Date(Math.min(Math.max(ms, -62e12), 253e12)).toISOString();
}
