import type { Sql } from '../../database/database';
import { arrayValue } from '../../database/sql-text';
import { WARNING_KINDS } from '../../firing/release-warnings';
import { COUNT_LIMIT, type ReleaseWarningStatus } from './status-schema';

const LISTED_ROWS = 5;

/** The warnings of the last 24 hours, for each of these rules and each kind that has any. */
export function readReleaseWarnings(sql: Sql, rules: string[]): Promise<ReleaseWarningStatus[]> {
  const latest = (limit: number): string =>
    `(SELECT history_id FROM ${sql.own.releaseWarnings}
      WHERE rule = wanted_rule AND kind = wanted_kind AND fired_at > now() - interval '24 hours'
      ORDER BY fired_at DESC LIMIT ${limit}) latest`;
  return sql.rows(
    `SELECT wanted_rule AS rule, wanted_kind AS kind, count,
            (SELECT json_agg(row_id ORDER BY id DESC) FROM ${latest(LISTED_ROWS)} JOIN ${sql.own.history} ON id = history_id) AS ids
     FROM unnest($1::text[]) wanted_rule, unnest($2::text[]) wanted_kind,
          LATERAL (SELECT count(*)::int FROM ${latest(COUNT_LIMIT)}) counted
     WHERE count > 0 ORDER BY 1, 2`,
    arrayValue(rules),
    arrayValue(WARNING_KINDS),
  );
}
