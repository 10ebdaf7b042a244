import { MAX_DATA_BYTES } from '../config/call-settings';
import type { Sql } from '../database/database';
import { arrayValue } from '../database/sql-text';
import { named } from '../database/rule/conditions';
import { DATA_TOO_LARGE } from '../rules/row-data';
import type { Rule } from '../database/rule/rule';
import { RowsError } from './change-rows';
import type { Written } from './write-history';

/** Adds the rule's `data` to the history just written. A batch of it can be large, so it never leaves Postgres. */
export async function storeData(tx: Sql, rule: Rule, { firstId }: Written, ids: string[]): Promise<void> {
  if (!rule.data) return;
  const [tooLarge] = await tx.rows<{ ids: string[] | null }>(
    `WITH ot_row AS MATERIALIZED (
       SELECT ${rule.id.textSql} AS id, ${rule.data} AS data FROM ${rule.table.sql} WHERE ${named(rule)}),
     ot_stored AS (
       UPDATE ${rule.own.history} history SET data = ot_row.data FROM ot_row
       WHERE history.rule = $2 AND history.id >= $3 AND history.row_id = ot_row.id)
     SELECT json_agg(id) AS ids FROM ot_row WHERE octet_length(data) > ${MAX_DATA_BYTES}`,
    arrayValue(ids),
    rule.name,
    firstId,
  );
  if (tooLarge?.ids) throw new RowsError(tooLarge.ids, DATA_TOO_LARGE);
}
