import type { Database } from '../../database/database';
import { named, unindexed } from '../../database/rule/conditions';
import { dueKind } from '../../database/rule/deadline';
import type { Rule } from '../../database/rule/rule';
import { queryRule, ruleFailure } from './installation';

const PAID_AT = /^(paid_?(at|on|time|date)|pay(ment)?_?(at|time|date)|date_?paid)$/i;
const SHOWN_LENGTH = 200;

export interface RowValues {
  /** The columns that the rule names, and those of them that `when` reads. */
  named: Record<string, string | null>;
  judged: Record<string, string | null>;
  paidAtMs: number | null;
  /** It meets `latePayment.when`. */
  paid: boolean;
}

export const NO_VALUES: RowValues = { named: {}, judged: {}, paidAtMs: null, paid: false };

/** What a person needs to see of a row. No other column leaves the shop's table. */
export async function readRowValues(db: Database, rule: Rule, normalizedId: string): Promise<RowValues> {
  const { table, dialect, definition, id } = rule;
  const { when = '', done, due, latePayment } = definition;
  const columnSql = (name: string): string => `${table.sql}.${dialect.identifier(name)}`;
  const names = columnsIn(rule, [when, done, due.column, due.sql, latePayment?.when].join(' '));
  const select = async (...columns: string[]) => {
    const list = columns.map((sql, index) => `${sql} AS ot_${index}`).join(', ');
    const text = `SELECT ${list} FROM ${id.from} WHERE ${named(rule)} LIMIT 1`;
    // Each part may fail by itself, as where the grant covers only some columns.
    const [row] = await queryRule<Record<string, unknown>>(db, rule, text, id.list([normalizedId])).catch(
      (error: unknown) => (ruleFailure(error), []),
    );
    return row ? columns.map((_sql, index) => row[`ot_${index}`]) : [];
  };
  const texts = names.map((name) => `left(${dialect.text(columnSql(name))}, ${SHOWN_LENGTH})`);
  const values = names.length > 0 ? await select(...texts) : [];
  const pairs = values.map((value, index) => [names[index] ?? '', value as string | null] as const);
  const paidAt = paidColumn(rule);
  const bounds =
    paidAt && db.backend.catalog.bounds({ ...paidAt, sql: columnSql(paidAt.name) }, undefined, rule.zone);
  const [paidAtMs] = bounds ? await select(dialect.number(bounds.dueMs)) : [];
  const [paid] = latePayment ? await select(unindexed(`(${latePayment.when})`)) : [];
  return {
    named: Object.fromEntries(pairs),
    judged: Object.fromEntries(pairs.filter(([name]) => columnsIn(rule, when).includes(name))),
    // Some shops write the year 1 or 1970 for "not yet".
    paidAtMs: Number(paidAtMs) > 86_400_000 ? Number(paidAtMs) : null,
    paid: Boolean(paid),
  };
}

function columnsIn({ table, id }: Rule, sql: string): string[] {
  const words = new Set(
    sql
      .replace(/'[^']*'/g, ' ')
      .toLowerCase()
      .match(/[\p{L}\p{N}_$]+/gu),
  );
  const isKey = (name: string): boolean => id.columns.some((column) => column.name === name);
  return table.columns
    .map(({ name }) => name)
    .filter((name) => words.has(name.toLowerCase()) && !isKey(name));
}

/** One without a zone counts only where the rule has said which zone the table's times are in. */
function paidColumn({ table, definition }: Rule) {
  const kinds = definition.due.zone === undefined ? ['instant'] : ['instant', 'local'];
  return table.columns.find(({ name, type }) => PAID_AT.test(name) && kinds.includes(dueKind(type) ?? ''));
}
