/**
 * Compares by code point and keeps trailing spaces, as our own tables do. The two servers name that collation
 * differently, and each reads only its own kind of comment.
 */
export const EXACT = '/*!80017 COLLATE utf8mb4_0900_bin */ /*M! COLLATE utf8mb4_nopad_bin */';

/** The parts of SQL inside which punctuation means nothing: strings, quoted names and comments. */
export const OPAQUE =
  /'[^'\\]*(?:\\[^][^'\\]*)*'|"[^"\\]*(?:\\[^][^"\\]*)*"|`[^`]*`|(?:--(?=\s|$)|#)[^\n]*|\/\*[^]*?\*\//g;

export function identifier(name: string): string {
  return `\`${name.replaceAll('`', '``')}\``;
}

/** Every session has NO_BACKSLASH_ESCAPES off, whatever the server's default. */
export function literal(text: string): string {
  if (!/['\\\0]/.test(text)) return `'${text}'`;
  return `'${text.replace(/['\\]/g, '$&$&').replaceAll('\0', '\\0')}'`;
}

/** A value that is SQL already. */
export class Verbatim {
  constructor(readonly sql: string) {}
}

/** A value as SQL. An array becomes a list for `IN (…)`, and an empty one a list that matches nothing. */
export function valueSql(value: unknown): string {
  if (value === null || value === undefined) return 'NULL';
  if (typeof value === 'string') return literal(value);
  if (typeof value === 'bigint' || typeof value === 'boolean') return String(value);
  if (typeof value === 'number' && Number.isFinite(value)) return String(value);
  if (value instanceof Verbatim) return value.sql;
  if (value instanceof Date) return literal(value.toISOString().slice(0, -1));
  if (value instanceof Uint8Array) return `X'${Buffer.from(value).toString('hex')}'`;
  if (Array.isArray(value)) return value.map(valueSql).join(',') || 'NULL';
  throw new TypeError(`MySQL has no value like this ${typeof value}.`);
}

const PLACEHOLDER = new RegExp(String.raw`${OPAQUE.source}|(?<![\w$])\$(\d+)`, 'g');

/**
 * Writes the values in place of `$1`, `$2` and so on. The optimizer needs them as constants to find rows by
 * key, and a prepared statement would be a new one for each length of a list.
 */
export function bind(text: string, values: unknown[]): string {
  if (values.length === 0) return text;
  return text.replace(PLACEHOLDER, (part, position?: string) =>
    position && Number(position) <= values.length ? valueSql(values[Number(position) - 1]) : part,
  );
}

/** The SQL with each string, quoted name and comment overwritten, so that positions stay the same. */
export function mask(sql: string): string {
  return sql.replace(OPAQUE, (part) => (/^['"`]/.test(part) ? '_' : ' ').repeat(part.length));
}

const EPOCH = `TIMESTAMP'1970-01-01 00:00:00'`;

/** A DATETIME as exact seconds since 1970, with no zone applied. UNIX_TIMESTAMP would apply one, and end in 2038. */
export function epochSeconds(datetimeSql: string): string {
  return `(TIMESTAMPDIFF(MICROSECOND, ${EPOCH}, ${datetimeSql}) * 0.000001)`;
}

export function fromEpochSeconds(secondsSql: string): string {
  return `(${EPOCH} + INTERVAL ROUND((${secondsSql}) * 1000000) MICROSECOND)`;
}

/** Our own tables hold UTC in DATETIME columns, which no session zone can shift. */
export const NOW = 'UTC_TIMESTAMP(6)';

export function epochMs(utcSql: string): string {
  return `(TIMESTAMPDIFF(MICROSECOND, ${EPOCH}, ${utcSql}) / 1e3)`;
}

export function fromEpochMs(msSql: string): string {
  return `(${EPOCH} + ${intervalMs(msSql)})`;
}

/** To add to or subtract from an instant. */
export function intervalMs(msSql: string | number): string {
  return `INTERVAL ROUND((${msSql}) * 1000) MICROSECOND`;
}
