import type { Sql } from '../database/database';
import { arrayValue, literal } from '../database/sql-text';
import { tableLabel, type Release } from '../rules/rule';

/** One for each stock row, its key as Postgres spells it. The sums stay text, so that decimals stay exact. */
export type Totals = [quantity: string, ...key: (string | null)[]][];

/** What a batch of orders gives back through one release. */
export interface Lines {
  release: Release;
  totals: Totals;
}

export async function readTotals(tx: Sql, release: Release, ids: string[]): Promise<Lines> {
  const [row] = await tx.rows<{ totals: Totals }>(
    `WITH ot_lines AS (${linesSql(release, '$1')}) SELECT ${sumsSql(release, 'ot_lines')} AS totals`,
    arrayValue(ids),
  );
  return { release, totals: row?.totals ?? [] };
}

/** By order, its lines that belong to these totals, in the form that history has. */
export async function readLines(tx: Sql, batches: Lines[], ids: string[]): Promise<Map<string, unknown[]>> {
  const byOrder = new Map<string, unknown[]>();
  for (const { release, totals } of batches.filter((batch) => batch.totals.length > 0)) {
    const rows = await tx.rows<{ id: string; lines: string }>(
      `WITH ot_lines AS (
         SELECT * FROM (${linesSql(release, '$1')}) line
         WHERE jsonb_build_array(${keyAsText(release)}) IN (SELECT total - 0 FROM jsonb_array_elements($2::jsonb) total))
       ${byOrderSql(release, 'ot_lines')}`,
      arrayValue(ids),
      JSON.stringify(totals),
    );
    for (const { id, lines } of rows) byOrder.set(id, [...(byOrder.get(id) ?? []), JSON.parse(lines)]);
  }
  return byOrder;
}

/** Keys are read as the stock table's types, so that no two totals can name one stock row. */
export function linesSql({ lines, order, quantity, key }: Release, idsParameter: string): string {
  return `SELECT ${order.sql}::text COLLATE "C" AS id, coalesce(${quantity}, 0) AS quantity,
                 ${key.map((part, index) => `${part.lineColumn}::${part.type} AS k${index}`).join(', ')}
          FROM ${lines.sql} WHERE ${order.sql} = ANY(${idsParameter}::${order.type}[])`;
}

/** The `Totals` of a relation that `linesSql` made. */
export function sumsSql(release: Release, relation: string): string {
  return `(SELECT coalesce(json_agg(total), '[]') FROM (
             SELECT json_build_array(sum(quantity)::text, ${keyAsText(release)}) AS total
             FROM ${relation} GROUP BY ${release.key.map((_, index) => `k${index}`).join(', ')}) totals)`;
}

/**
 * A row `(id, lines)` for each order of such a relation, `lines` being the JSON text `{to, lines: [{...key,
 * quantity}]}`. It is put together as text, which takes half the time of `json_build_object`.
 */
export function byOrderSql({ stock, key }: Release, relation: string): string {
  const fields = key.map(
    ({ name }, index) =>
      `${literal(`${JSON.stringify(name)}:`)} || coalesce(to_json(k${index}::text)::text, 'null') || ',' ||`,
  );
  const line = `'{' || ${fields.join(' ')} '"quantity":' || to_json(quantity)::text || '}'`;
  const opening = literal(`{"to":${JSON.stringify(tableLabel(stock))},"lines":[`);
  return `SELECT id, ${opening} || string_agg(${line}, ',') || ']}' AS lines FROM ${relation} GROUP BY id`;
}

function keyAsText({ key }: Release): string {
  return key.map((_, index) => `k${index}::text`).join(', ');
}
