import type { Sql } from '../../database';
import type { TrialSteps } from '../../firing-steps';
import type { Lines, LockedRows, Readable, Values } from '../../firing-values';
import { named } from '../../rule/conditions';
import type { BoundTable, Rule } from '../../rule/rule';
import { arrayValue, identifier } from '../../sql-text';
import { createOwnTables } from '../migrate';
import { NO_WAIT_MS } from './lock-budget';
import { columnsOf, isItsStockRow, totalsSql } from './stock-rows';

export const trial: TrialSteps = {
  findReadableColumns,
  async begin(tx, migrated, limitMs) {
    if (!migrated) await createOwnTables(tx);
    await tx.run(`SET LOCAL lock_timeout = ${NO_WAIT_MS}; SET LOCAL statement_timeout = ${limitMs}`);
    return tx;
  },
  lockRows: lockFreeRows,
  readRows,
  readStock,
  async checkConstraints(tx) {
    await tx.run('SET CONSTRAINTS ALL IMMEDIATE');
  },
};

async function findReadableColumns(sql: Sql, tables: BoundTable[]): Promise<Readable> {
  const rows = await sql.rows<{ oid: number; names: string[] }>(
    `SELECT attrelid::int8::float8 AS oid, json_agg(attname ORDER BY attnum) AS names FROM pg_attribute
     WHERE attrelid = ANY($1::oid[]) AND attnum > 0 AND NOT attisdropped AND has_column_privilege(attrelid, attnum, 'SELECT')
     GROUP BY attrelid`,
    arrayValue(tables.map(({ oid }) => oid)),
  );
  return new Map(rows.map(({ oid, names }) => [oid, names]));
}

async function lockFreeRows(tx: Sql, rule: Rule, ids: string[]): Promise<LockedRows> {
  const rows = await tx.rows<{ id: string; due: number | null }>(
    `SELECT ${rule.id.textSql} AS id, ${rule.deadline.dueMs} AS due FROM ${rule.table.sql}
     WHERE ${named(rule)} FOR UPDATE SKIP LOCKED`,
    arrayValue(ids),
  );
  return new Map(rows.map(({ id, due }) => [id, due]));
}

async function readRows(
  tx: Sql,
  rule: Rule,
  ids: string[],
  readable: Readable,
): Promise<Map<string, Values>> {
  const { table, id } = rule;
  const rows = await tx.rows<{ id: string; values: Values }>(
    `SELECT ${id.textSql} AS id, ${valuesSql(table.sql, readable.get(table.oid))} AS values FROM ${table.sql} WHERE ${named(rule)}`,
    arrayValue(ids),
  );
  return new Map(rows.map((row) => [row.id, row.values]));
}

async function readStock(
  tx: Sql,
  { release, totals }: Lines,
  readable: Readable,
): Promise<Map<number, Values>> {
  const rows = await tx.rows<{ position: number; values: Values }>(
    `SELECT ot_position::int - 1 AS position, ${valuesSql('stock', readable.get(release.stock.oid))} AS values
     FROM ${totalsSql(release)} JOIN ${release.stock.sql} stock ON ${isItsStockRow(release)}`,
    ...columnsOf(release, totals),
  );
  return new Map(rows.map((row) => [row.position, row.values]));
}

function valuesSql(relation: string, names: string[] = []): string {
  const texts = names.map((name) => `${relation}.${identifier(name)}::text AS ${identifier(name)}`);
  return `(SELECT to_json(ot_values) FROM (SELECT ${texts.join(', ')}) ot_values)`;
}
