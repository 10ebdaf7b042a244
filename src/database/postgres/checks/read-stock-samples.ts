import { linesSql } from '../firing/read-lines';
import type { StockSample } from '../../checks';
import type { Sql } from '../../database';
import type { Release } from '../../rule/rule';
import { arrayValue } from '../../sql-text';

export function readStockSamples(tx: Sql, release: Release, ids: string[]): Promise<StockSample[]> {
  const { stock, key, stockWhere = 'true', subtract, add, scale } = release;
  const names = key.map((_, index) => `k${index}`);
  const same = key.map(({ stockColumn, equals, nullMatches }, index) => {
    return `stock.${stockColumn} ${nullMatches ? 'IS NOT DISTINCT FROM' : equals} ot_total.k${index}`;
  });
  const least = (counter?: string): string =>
    counter ? `min(stock.${counter}) FILTER (WHERE ${stockWhere})` : 'NULL::numeric';
  const fraction = scale === undefined ? 'false' : `quantity::numeric <> round(quantity::numeric, ${scale})`;
  return tx.rows(
    `SELECT json_build_array(${names.map((name) => `${name}::text`).join(', ')}) AS key, orders, "repeatedIn",
            quantity::text, fraction::text, existing, matching,
            CASE WHEN reserved < quantity THEN reserved::text END AS short,
            CASE WHEN available < 0 THEN available::text END AS negative
     FROM (SELECT ${names.join(', ')}, json_agg(id) AS orders, min(id) FILTER (WHERE lines > 1) AS "repeatedIn",
                  sum(quantity) AS quantity, min(fraction) AS fraction
           FROM (SELECT id, ${names.join(', ')}, count(*) AS lines, sum(quantity) AS quantity,
                        min(quantity) FILTER (WHERE ${fraction}) AS fraction
                 FROM (${linesSql(release, '$1')}) ot_line GROUP BY id, ${names.join(', ')}) ot_order
           GROUP BY ${names.join(', ')}) ot_total,
     LATERAL (SELECT count(*)::int AS existing, count(*) FILTER (WHERE ${stockWhere})::int AS matching,
                     ${least(subtract)} AS reserved, ${least(add)} AS available
              FROM ${stock.sql} stock WHERE ${same.join(' AND ')}) ot_stock
     ORDER BY ${names.join(', ')}`,
    arrayValue(ids),
  );
}
