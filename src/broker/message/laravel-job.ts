import { unserialize } from 'php-serialize';
import { JsonNumber } from './read-id';

/**
 * The properties of a queued Laravel job, which it sends in PHP's own format under `data.command`, as JSON
 * would give them. No class is known to the parser, so it builds only plain data.
 */
export function readLaravelCommand(command: string): unknown {
  // A negative length would send the parser backwards, for ever.
  if (/:-\d+:["{]/.test(command)) return undefined;
  try {
    return asJson(unserialize(command, {}, { strict: false }));
  } catch {
    return undefined;
  }
}

function asJson(value: unknown): unknown {
  if (typeof value === 'number' || typeof value === 'bigint') return new JsonNumber(String(value));
  if (typeof value !== 'object' || value === null) return value;
  // An array may have been given a length far beyond its items.
  if (Array.isArray(value)) return Object.values(value).map(asJson);
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, asJson(item)]));
}
