import type { Sql } from '../database/database';
import { FatalFinding } from './finding';

/** The zone as the database must be told it. */
export async function resolveZone(sql: Sql, subject: string, typed: string): Promise<string> {
  const zone = await sql.backend.catalog.resolveZone(sql, typed);
  if (zone !== undefined) return zone;
  throw new FatalFinding(
    subject,
    `${JSON.stringify(typed)} is not the name of one time zone.`,
    'Use a name such as Asia/Shanghai, Europe/Berlin or UTC, or a fixed offset such as "+08:00".',
  );
}
