import type { Sql } from '../database';
import { describeTable, listTables } from './catalog';
import { keyOf, type Key } from './key';
import { outermost } from './lock-ahead';
import { byIds, withoutWaiting, type KeyedTable } from './lock-rows';
import { selectJson } from './select-json';
import { bind, identifier, mask } from './sql-text';

/** An UPDATE or DELETE of the shop's on one table, taken apart. */
export interface KeyedWrite {
  table: KeyedTable;
  /** The statement, for the rows with these ids. */
  write(ids: string[], values: unknown[]): string;
  where: string;
}

const NAME = String.raw`[\p{L}\d_$]+`;
const TABLE = String.raw`((?:(${NAME})\.)?(${NAME})(?:\s+(?:as\s+)?(${NAME}))??)`;
const WRITE = new RegExp(
  String.raw`^\s*(?:update\s+${TABLE}\s+set\b(.*?)|delete\s+from\s+${TABLE}\s+)\bwhere\b(.*)$`,
  'disu',
);
/** What the key alone cannot stand for, or our own clauses cannot follow. */
const OTHER_CLAUSES = /\b(order\s+by|limit|returning)\b/i;
const EXACT_TYPES = /^(smallint|integer|bigint|numeric|uuid|bpchar|character varying|date|enum)$/;

/** `undefined` for any other kind of statement, or a table without a primary key of an exact type. */
export async function planByKey(sql: Sql, statement: string): Promise<KeyedWrite | undefined> {
  const outer = outermost(mask(statement));
  const spans = OTHER_CLAUSES.test(outer) ? undefined : WRITE.exec(outer)?.indices;
  if (!spans) return undefined;
  const parts = spans.map((span: [number, number] | undefined) => span && statement.slice(...span));
  const [set, where = ''] = [parts[5], parts[10]];
  const [from = '', schema, name = '', alias] = set === undefined ? parts.slice(6) : parts.slice(1);
  const listed = (await listTables(sql)).find(
    (each) => each.name === unquote(name) && (schema ? each.schema === unquote(schema) : each.visible),
  );
  const described = listed && (await describeTable(sql, listed));
  const primary = described?.indexes.find((index) => index.primary)?.columns ?? [];
  const columns = primary.flatMap((part) => described?.columns.find((column) => column.name === part) ?? []);
  if (!described || columns.length === 0 || !columns.every(({ type }) => EXACT_TYPES.test(type)))
    return undefined;

  const keyUnder = (owner: string): Key =>
    keyOf(
      described,
      columns.map((column) => ({ ...column, sql: `${owner}.${identifier(column.name)}` })),
    );
  const [key, unaliased] = [keyUnder(alias ?? described.sql), keyUnder(described.sql)];
  const write: KeyedWrite['write'] = (ids, values) =>
    set === undefined
      ? deleteByKey(described, unaliased.among(ids))
      : withoutWaiting(`UPDATE ${from} ${key.hint} SET ${bind(set, values)}\nWHERE ${key.among(ids)}`);
  return { table: { sql: from, key }, write, where: `(${where}\n)` };
}

/** DELETE takes no FORCE INDEX, so each server is kept from a scan in its own way. */
export function deleteByKey({ name, sql }: { name: string; sql: string }, among: string): string {
  return `/*M! SET STATEMENT innodb_lock_wait_timeout = 0, sql_safe_updates = 1 FOR */
          DELETE /*+ INDEX(${identifier(name.replaceAll('*', ''))} PRIMARY) */ FROM ${sql} WHERE ${among}`;
}

/**
 * Finds the rows with no lock, locks them without waiting, and changes them by key. As the shop wrote it, the
 * statement may wait for any locked row that its scan or its subquery passes. Resolves to the number of rows, or
 * to nothing where one was busy.
 */
export async function writeByKey(tx: Sql, plan: KeyedWrite, values: unknown[]): Promise<number | undefined> {
  const { table } = plan;
  const condition = bind(plan.where, values);
  const ids = (
    await selectJson<[string]>(tx, [table.key.textSql], `FROM ${table.sql} WHERE ${condition}`)
  ).flat();
  if (ids.length === 0) return 0;
  // The coalesce keeps a subquery from becoming a join, whose rows would be locked too.
  const locked = await selectJson(
    tx,
    ['1'],
    `${byIds(table, ids)} AND coalesce(${condition}, false) FOR UPDATE SKIP LOCKED`,
  );
  if (locked.length < ids.length) return undefined;
  return tx.run(plan.write(ids, values));
}

function unquote(name: string): string {
  return /^`(.*)`$/s.exec(name)?.[1]?.replaceAll('``', '`') ?? name;
}
