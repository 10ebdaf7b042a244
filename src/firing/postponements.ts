import type { Sql } from '../database/database';
import { FOREVER_MS, isPostponement } from '../database/rule/postponement';
import type { Rule } from '../database/rule/rule';

export interface Postponement {
  id: string;
  /** When it was given. */
  sinceMs: number;
  /** `null` is for ever. The row fires at this time or at its own deadline, whichever is later. */
  untilMs: number | null;
  reason: string | null;
}

/** The postponements in force for these rows, by id. The ids are spelled as our own tables have them. */
export async function readPostponements(
  sql: Sql,
  { name, own, dialect }: Rule,
  ids: string[],
): Promise<Map<string, Postponement>> {
  if (ids.length === 0) return new Map();
  const { epochMs, oneOf, list } = dialect;
  const rows = await sql.rows<Postponement & { untilMs: number }>(
    `SELECT row_id AS id, ${epochMs('updated_at')} AS "sinceMs", ${epochMs('postponed_until')} AS "untilMs", reason
     FROM ${own.holds} ot_hold WHERE rule = $1 AND ${oneOf('row_id', '$2', 'text')} AND ${isPostponement(dialect, 'ot_hold')}`,
    name,
    list(ids),
  );
  return new Map(
    rows.map((row) => [row.id, { ...row, untilMs: row.untilMs < FOREVER_MS ? row.untilMs : null }]),
  );
}
