import type { Sql } from '../../database';
import type { TrialSteps } from '../../firing-steps';
import type { Values } from '../../firing-values';
import type { BoundTable } from '../../rule/rule';
import { byIds, type KeyedTable } from '../lock-rows';
import { selectJson } from '../select-json';
import { identifier } from '../sql-text';
import { textSql, type BoundColumn } from '../values';
import { lockMeeting } from './rows';
import { matchStock, stockIdOf } from './stock';
import { keyed, stockTable } from './tables';

export const trial: TrialSteps = {
  // The catalog lists only the columns on which the user has a grant.
  findReadableColumns: (_sql, tables) =>
    Promise.resolve(new Map(tables.map(({ oid, columns }) => [oid, columns.map(({ name }) => name)]))),

  // CREATE TABLE would commit, so a trial does without our tables, and leaves out what it would write to them.
  async begin(tx, _migrated, limitMs) {
    await tx.run(
      `SET /*!80000 max_execution_time = ${limitMs} */ /*M! max_statement_time = ${limitMs / 1000} */`,
    );
    const writesOurs = new RegExp(
      String.raw`^(INSERT INTO|UPDATE) ${tx.own.schema}_(history|release_warnings|outbox|markers) `,
    );
    const run: Sql['run'] = (text, ...values) =>
      writesOurs.test(text) ? Promise.resolve(0) : tx.run(text, ...values);
    return { ...tx, run };
  },

  lockRows: (tx, rule, ids) => lockMeeting(tx, rule, ids, 'true'),

  readRows: (tx, rule, ids) => readValues(tx, keyed(rule), rule.table, rule.table.sql, ids),

  async readStock(tx, { release, totals }) {
    const matched = new Set(await matchStock(tx, { release, totals }));
    const rows = await readValues(
      tx,
      stockTable(release),
      release.stock,
      'stock',
      [...matched].map(stockIdOf),
    );
    return new Map(
      totals.flatMap((total, position) => {
        const values = matched.has(total) && rows.get(stockIdOf(total));
        return values ? [[position, values] as const] : [];
      }),
    );
  },

  // InnoDB defers no constraint.
  checkConstraints: () => Promise.resolve(),
};

async function readValues(
  tx: Sql,
  table: KeyedTable,
  { columns }: BoundTable,
  relation: string,
  ids: string[],
): Promise<Map<string, Values>> {
  const texts = columns.map((column) => {
    const sql = `${relation}.${identifier(column.name)}`;
    return column.type === 'bytea' ? `HEX(${sql})` : textSql({ ...column, sql } as BoundColumn);
  });
  const rows = await selectJson<[string, ...(string | null)[]]>(
    tx,
    [table.key.textSql, ...texts],
    byIds(table, ids),
  );
  return new Map(
    rows.map(([id, ...values]) => [
      id,
      Object.fromEntries(columns.map(({ name }, index) => [name, values[index] ?? null])),
    ]),
  );
}
