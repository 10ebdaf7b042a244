import type { Dialect } from '../dialect';
import { epochMs, fromEpochMs, identifier, intervalMs, literal, NOW } from './sql-text';

export const mysqlDialect: Dialect = {
  product: 'MySQL',
  quotingAdvice: 'A name that is a reserved word needs backticks',
  disjunctions: ['OR', 'XOR', '||'],
  identifier,
  literal,
  now: NOW,
  intervalMs,
  epochMs,
  fromEpochMs,
  text: (sql) => `CAST(${sql} AS CHAR)`,
  number: (sql) => `((${sql}) + 0e0)`,
  oneOf: (column, parameter) => `${column} IN (${parameter})`,
  list: (values) => values,
  listLength: (column) => `JSON_LENGTH(${column})`,
  byKey: (table) => `${table} FORCE INDEX (PRIMARY)`,
  // DELETE takes no FORCE INDEX, so each server is kept from a scan in its own way.
  deleteByKey: (table) =>
    `/*M! SET STATEMENT sql_safe_updates = 1 FOR */ DELETE /*+ INDEX(${table} PRIMARY) */ FROM ${table}`,
  onConflict: () => 'ON DUPLICATE KEY UPDATE',
  jsonObject: (fields) =>
    `CAST(JSON_OBJECT(${Object.entries(fields)
      .map(([name, sql]) => `${literal(name)}, ${sql}`)
      .join(', ')}) AS CHAR)`,
  // As text, because MariaDB does not always say that a value is JSON.
  jsonRows: (columns) => `coalesce(CAST(JSON_ARRAYAGG(JSON_ARRAY(${columns.join(', ')})) AS CHAR), '[]')`,
  // A derived table cannot see the outer row, so `lookUp` keeps the user's SQL outside its subqueries instead.
  overRow: (_table, expression) => expression,
  lookUp: (expression, { from, column, value, anyValueIf, condition = 'true' }) => {
    const found = `(SELECT ${expression} FROM ${from} AND ${condition} LIMIT 1)`;
    const sameValue = `CASE WHEN ${value} IN (SELECT ${column} FROM ${from}) THEN ${found} END`;
    if (!anyValueIf) return `(${sameValue})`;
    // Most rows have none of ours, and cost only this first look-up.
    return `(CASE (SELECT (${anyValueIf}) IS TRUE FROM ${from} LIMIT 1) WHEN 1 THEN ${found} WHEN 0 THEN ${sameValue} END)`;
  },
};
