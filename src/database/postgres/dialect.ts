import type { Dialect } from '../dialect';
import { arrayValue, epochMs, fromEpochMs, identifier, intervalMs, literal } from '../sql-text';

export const postgresDialect: Dialect = {
  product: 'Postgres',
  quotingAdvice: 'A name with capitals needs double quotes',
  disjunctions: ['OR'],
  identifier,
  literal,
  now: 'now()',
  intervalMs,
  epochMs,
  fromEpochMs,
  text: (sql) => `(${sql})::text`,
  number: (sql) => `(${sql})::float8`,
  oneOf: (column, parameter, type) => `${column} = ANY(${parameter}::${type}[])`,
  list: arrayValue,
  listLength: (column) => `cardinality(${column})`,
  byKey: (table) => table,
  deleteByKey: (table) => `DELETE FROM ${table}`,
  onConflict: (keyColumns) => `ON CONFLICT (${keyColumns}) DO UPDATE SET`,
  jsonObject: (fields) =>
    `json_build_object(${Object.entries(fields)
      .map(([name, sql]) => `${literal(name)}, ${sql}`)
      .join(', ')})::text`,
  jsonRows: (columns) => `coalesce(json_agg(json_build_array(${columns.join(', ')})), '[]')::text`,
  overRow: ({ sql, name }, expression) => `(SELECT ${expression} FROM (SELECT ${sql}.*) ${identifier(name)})`,
  lookUp: (expression, { from, column, value, anyValueIf = 'false', condition = 'true' }) =>
    `(SELECT ${expression} FROM ${from} AND (${column} = ${value} OR ${anyValueIf}) AND ${condition})`,
};
