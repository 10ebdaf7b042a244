import type { Sql } from '../database';

/** The zone as Postgres must be told it. */
export async function resolveZone(sql: Sql, typed: string): Promise<string | undefined> {
  if (/^(UTC|GMT|Z)$/i.test(typed)) return 'UTC';
  const offset = /^(?:UTC|GMT)? ?([+-])(\d|0\d|1[0-4])(?::?([0-5]\d))?$/i.exec(typed);
  if (offset) {
    // Postgres reads a bare "+08:00" the POSIX way, as eight hours west: the opposite of what people mean.
    const [, sign = '+', hours = '', minutes = '00'] = offset;
    return `<${sign}${hours.padStart(2, '0')}${minutes}>${sign === '+' ? '-' : '+'}${hours}:${minutes}`;
  }
  // A name that is also an abbreviation, such as CET, is a fixed offset in some statements and not in others.
  const [known] = await sql.rows<{ name: string }>(
    `SELECT name FROM pg_timezone_names WHERE lower(name) = lower($1)
       AND NOT EXISTS (SELECT FROM pg_timezone_abbrevs WHERE abbrev = upper($1))`,
    typed,
  );
  return known?.name;
}
