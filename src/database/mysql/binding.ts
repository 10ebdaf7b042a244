import type { Catalog } from '../catalog';
import type { Database } from '../database';
import { canBeId, widestType, type RowId } from '../rule/row-id';
import type { BoundTable, FollowUp } from '../rule/rule';
import { LOCK_TIMEOUT_MS } from '../rule/rule-transaction';
import { describeTable, listForeignKeys, listTables, type MysqlTable } from './catalog';
import { refuseTable } from './check-server';
import type { MysqlDatabase } from './database';
import { bounds } from './deadline';
import { keyOf, type Key } from './key';
import { readOpaqueNames } from './opaque-names';
import { refuseSql } from './refuse-sql';
import { OPAQUE } from './sql-text';
import { typeIds, type TypedStatement } from './type-ids';
import type { BoundColumn } from './values';
import { planByKey, type KeyedWrite } from './write-by-key';
import { findZone } from './zones';

/** What a rule's `id` is on MySQL. */
export interface MysqlRowId extends RowId {
  key: Key;
}

/** What each of a rule's `followUps` is on MySQL. */
export interface MysqlFollowUp extends FollowUp {
  typed: TypedStatement;
  plan: KeyedWrite | undefined;
}

export const mysqlCatalog: Catalog = {
  listTables,
  describeTable,
  listForeignKeys,
  describeQuery: (db, query) => (db as Database & Pick<MysqlDatabase, 'describeQuery'>).describeQuery(query),
  refuseTable: (table) => refuseTable(table as BoundTable & MysqlTable),
  refuseSql,
  readOpaqueNames,
  resolveZone: (_sql, typed) => Promise.resolve(findZone(typed)?.name),
  canBeId: ({ type, declaredType = '' }) => canBeId(type) || /^(varbinary|enum)/.test(declaredType),
  rowId,
  bounds,
  overStockRow,
  async followUp(sql, id, statement): Promise<MysqlFollowUp> {
    const typed = await typeIds(sql, (id as MysqlRowId).key, statement.sql);
    return { ...statement, typed, plan: await planByKey(sql, typed.sql) };
  },
  inRuleTransaction: (db, { zone }, work, { lockTimeoutMs = LOCK_TIMEOUT_MS, ...options }) =>
    db.transaction(work, { ...options, zone, lockTimeoutMs }),
};

function rowId(table: BoundTable, columns: RowId['columns'], unique: boolean): MysqlRowId {
  const key = keyOf(table, columns as BoundColumn[]);
  const only = columns.length === 1 ? columns[0] : undefined;
  const sql = only?.sql ?? `(${columns.map((column) => column.sql).join(', ')})`;
  return {
    key,
    columns,
    unique,
    name: only?.name ?? `(${columns.map(({ name }) => name).join(', ')})`,
    sql,
    textSql: key.textSql,
    type: only ? widestType(only.type) : 'text',
    from: `${table.sql} ${key.hint}`,
    list: (ids) => key.list(ids),
    among: (parameter) => `${sql} IN (${parameter})`,
    select: (parameter) => parameter,
    normalize: (id) => key.normalize(id),
  };
}

const NAME = String.raw`(?:\x60[^\x60]+\x60|[\p{L}\d_$]+)`;
const QUALIFIER = new RegExp(String.raw`(?:${NAME}\.)?(${NAME})\.(?=${NAME})|${OPAQUE.source}`, 'gu');

/** A table that has an alias no longer answers to its name. */
function overStockRow({ name }: BoundTable, condition: string): string {
  const aliased = condition.replace(QUALIFIER, (part, table?: string) =>
    table?.replaceAll('`', '') === name ? 'stock.' : part,
  );
  return `(${aliased})`;
}
