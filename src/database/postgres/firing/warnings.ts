import type { Sql } from '../../database';
import type { OrderLine, ReleaseWarning, Written } from '../../firing-values';
import { arrayValue } from '../../sql-text';

export async function readReleased(
  tx: Sql,
  rule: string,
  { firstId }: Written,
  ids: string[],
): Promise<OrderLine[]> {
  const [row] = await tx.rows<{ lines: OrderLine[] | null }>(
    `SELECT json_agg(json_build_object('id', row_id, 'to', release -> 'to', 'line', line, 'quantity', line -> 'quantity')) AS lines
     FROM ${tx.own.history}, json_array_elements(released) release, json_array_elements(release -> 'lines') line
     WHERE rule = $1 AND id >= $2 AND row_id = ANY($3::text[])`,
    rule,
    firstId,
    arrayValue(ids),
  );
  return row?.lines ?? [];
}

export async function insertWarnings(
  tx: Sql,
  rule: string,
  { firstId }: Written,
  warnings: ReleaseWarning[],
): Promise<void> {
  await tx.run(
    `INSERT INTO ${tx.own.releaseWarnings} (history_id, kind, rule, fired_at, lines)
     SELECT history.id, kind, rule, fired_at, lines
     FROM jsonb_to_recordset($3::jsonb) AS warning(id text, kind text, lines jsonb)
     JOIN ${tx.own.history} ON rule = $1 AND history.id >= $2 AND row_id = warning.id`,
    rule,
    firstId,
    JSON.stringify(warnings),
  );
}
