import { MAX_DATA_BYTES } from '../../../config/call-settings';
import type { Sql } from '../../database';
import type { Written } from '../../firing-values';
import { named } from '../../rule/conditions';
import type { Rule } from '../../rule/rule';
import { arrayValue } from '../../sql-text';

/** Adds the rule's `data` to the history just written. A batch of it can be large, so it never leaves Postgres. */
export async function storeData(tx: Sql, rule: Rule, { firstId }: Written, ids: string[]): Promise<string[]> {
  const [tooLarge] = await tx.rows<{ ids: string[] | null }>(
    `WITH ot_row AS MATERIALIZED (
       SELECT ${rule.id.textSql} AS id, ${rule.data ?? 'NULL'} AS data FROM ${rule.table.sql} WHERE ${named(rule)}),
     ot_stored AS (
       UPDATE ${rule.own.history} history SET data = ot_row.data FROM ot_row
       WHERE history.rule = $2 AND history.id >= $3 AND history.row_id = ot_row.id)
     SELECT json_agg(id) AS ids FROM ot_row WHERE octet_length(data) > ${MAX_DATA_BYTES}`,
    arrayValue(ids),
    rule.name,
    firstId,
  );
  return tooLarge?.ids ?? [];
}
