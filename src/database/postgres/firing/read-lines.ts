import type { Sql } from '../../database';
import type { Lines, Totals } from '../../firing-values';
import { widestType } from '../../rule/row-id';
import { tableLabel, type BoundColumn, type Release } from '../../rule/rule';
import { arrayValue, literal } from '../../sql-text';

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
export function linesSql(release: Release, idsParameter: string): string {
  const { lines, from, orders, join, where, quantity, key } = release;
  const keys = key.map((part, index) => `${part.lineColumn}::${part.type} AS k${index}`);
  const values = `coalesce(${quantity}, 0) AS quantity, ${keys.join(', ')}`;
  const filter = where ? ` AND ${where}` : '';
  const holder = columnWithId(release);
  if (holder) {
    return `SELECT ${holder.sql}::text COLLATE "C" AS id, ${values} FROM ${from}
            WHERE ${holder.sql} = ANY(${idsParameter}::${widestType(holder.type)}[])${filter}`;
  }
  const ofOrder = join.map(({ line, order }, index) => {
    const type = widestType(line.type);
    return `${order.sql}${widestType(order.type) === type ? '' : `::text::${type}`} AS ot_join${index}`;
  });
  const same = join.map(({ line }, index) => `${line.sql} ${line.equals} ot_join${index}`);
  // Postgres pushes no join into a view that groups, and would compute all of it. OFFSET makes it look each order up.
  return `SELECT ot_id AS id, ot_line.*
          FROM (SELECT ${orders.id.textSql} AS ot_id, ${ofOrder.join(', ')} FROM ${orders.table.sql}
                WHERE ${orders.id.among(idsParameter)}) ot_order,
          LATERAL (SELECT ${values} FROM ${from} WHERE ${same.join(' AND ')}${filter}
                   ${lines.derived ? 'OFFSET 0' : ''}) ot_line`;
}

/** The line column that holds the order's id, spelt as the order spells it, so that the orders need not be read. */
function columnWithId({ orders: { id }, join: [part, ...others] }: Release): BoundColumn | undefined {
  if (!part || others.length > 0 || id.columns.length > 1 || part.order.name !== id.name) return undefined;
  const type = widestType(part.line.type);
  const exact =
    type === 'text' ||
    type === 'character varying' ||
    (type === widestType(part.order.type) && ['bigint', 'uuid', 'bpchar'].includes(type));
  return exact ? part.line : undefined;
}

/** The `Totals` of a relation that `linesSql` made. */
export function sumsSql(release: Release, relation: string): string {
  return `(SELECT coalesce(json_agg(total), '[]') FROM (
             SELECT json_build_array(sum(quantity)::text, ${keyAsText(release)}) AS total
             FROM ${relation} GROUP BY ${release.key.map((_, index) => `k${index}`).join(', ')}) totals)`;
}

/**
 * A row `(id, lines)` for each order of such a relation, `lines` being the JSON text `{to, lines: [{...key,
 * quantity}]}`. It is put together as text, which takes half the time of `json_build_object`, and sorted first,
 * since a hash table would keep a kilobyte for each order and spill to disk.
 */
export function byOrderSql({ stock, key }: Release, relation: string): string {
  const fields = key.map(
    ({ name }, index) =>
      `${literal(`${JSON.stringify(name)}:`)} || coalesce(to_json(k${index}::text)::text, 'null') || ',' ||`,
  );
  const line = `'{' || ${fields.join(' ')} '"quantity":' || to_json(quantity)::text || '}'`;
  const opening = literal(`{"to":${JSON.stringify(tableLabel(stock))},"lines":[`);
  return `SELECT id, ${opening} || string_agg(${line}, ',') || ']}' AS lines
          FROM (SELECT * FROM ${relation} ORDER BY id) sorted GROUP BY id`;
}

function keyAsText({ key }: Release): string {
  return key.map((_, index) => `k${index}::text`).join(', ');
}
