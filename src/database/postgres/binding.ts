import { outline } from '../../config/sql-text';
import type { Catalog } from '../catalog';
import { canBeId } from '../rule/row-id';
import type { BoundTable } from '../rule/rule';
import { identifier } from '../sql-text';
import { describeQuery, describeTable, listForeignKeys, listTables, readOpaqueNames } from './catalog';
import { bounds } from './deadline';
import { resolveZone } from './resolve-zone';
import { rowId } from './row-id';
import { inRuleTransaction } from './rule-transaction';
import { useShopSchemas } from './search-path';

export const postgresCatalog: Catalog = {
  listTables,
  describeTable,
  listForeignKeys,
  describeQuery: (db, query) =>
    db.transaction((tx) => describeQuery(tx, query), { readOnly: true, prelude: [useShopSchemas(db)] }),
  refuseTable: () => undefined,
  refuseSql: () => undefined,
  readOpaqueNames,
  resolveZone,
  canBeId: ({ type }) => canBeId(type),
  rowId,
  bounds,
  overStockRow,
  followUp: (_sql, id, { sql, takesIds }) =>
    Promise.resolve({
      // Everywhere else Postgres infers the array's type from the column that it is compared with.
      sql: sql.replace(/\bunnest\s*\(\s*\$1\s*\)/gi, () => `unnest($1::${id.type}[])`),
      takesIds,
    }),
  inRuleTransaction,
};

/** A condition that does not name the table stays bare, so that a partial index can serve it. */
function overStockRow({ name }: BoundTable, condition: string): string {
  const qualifiers = [...outline(condition.replaceAll('"', '')).matchAll(/([\p{L}\d_$]+)\s*\./gu)];
  const namesTable =
    name !== 'stock' && qualifiers.some(([, each]) => each?.toLowerCase() === name.toLowerCase());
  return namesTable ? `(SELECT ${condition} FROM (SELECT stock.*) ${identifier(name)})` : `(${condition})`;
}
