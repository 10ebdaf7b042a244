import { outline } from '../../../config/sql-text';
import { linesSql } from '../firing/read-lines';
import { updateStockSql } from '../firing/release-stock';
import { columnsOf, matchStockSql } from '../firing/stock-rows';
import type { Remark } from '../../checks';
import type { Database } from '../../database';
import { isContention, isUnavailable, serverError } from '../../errors';
import { named } from '../../rule/conditions';
import { HiddenRowsError } from '../../rule/hidden-rows-error';
import type { Rule } from '../../rule/rule';
import { inRuleTransaction } from '../../rule/rule-transaction';
import { describeServer } from './describe-server';

const NO_IDS = '{}';

interface Statement {
  key: string;
  text: string;
  values: string[];
  /** What to grant if it is denied. */
  grant?: string;
}

export async function planStatements(db: Database, rule: Rule): Promise<Remark[]> {
  const remarks: Remark[] = [];
  for (const { key, text, values, grant } of statementsOf(rule)) {
    if (/^\s*(call|do|notify|refresh)\b/i.test(outline(text))) {
      remarks.push({
        level: 'warning',
        key,
        message: 'this kind of statement cannot be checked without running it.',
        fix: 'Try it on a copy of the database first.',
      });
      continue;
    }
    try {
      await inRuleTransaction(db, rule, (tx) => tx.run(`EXPLAIN ${text}`, ...values), {
        readOnly: true,
        lockTimeoutMs: 5000,
      });
    } catch (error) {
      if (error instanceof HiddenRowsError) throw error;
      const answer = serverError(error);
      if (!answer || isUnavailable(error) || isContention(error)) throw error;
      const fix =
        answer.code === '42501'
          ? grantAdvice(answer.message, grant, (await describeServer(db)).user)
          : sqlAdvice(answer.code);
      remarks.push({ level: 'fatal', key, message: `Postgres refuses it: ${answer.message}.`, fix });
    }
  }
  return remarks;
}

function statementsOf(rule: Rule): Statement[] {
  const { table, action, releases, followUps } = rule;
  const { when = 'true', data = {}, latePayment } = rule.definition;
  const isCall = action.type === 'call';
  const onTable = { values: [NO_IDS], grant: `${isCall ? 'SELECT' : 'SELECT, UPDATE'} ON ${table.sql}` };
  const reading = (key: string, sql: string) => ({
    key,
    text: `SELECT FROM ${table.sql} WHERE ${sql}`,
    values: [],
  });
  return [
    {
      key: 'table',
      text: `SELECT ${rule.deadline.dueMs} FROM ${table.sql} WHERE ${named(rule)} ${isCall ? '' : 'FOR UPDATE'}`,
      ...onTable,
    },
    reading('when', `(${when})`),
    ...(isCall ? [reading('done', action.done)] : []),
    // In WHERE, Postgres refuses a sum or a set of rows, which would not be one value for each row.
    ...Object.entries(data).map(([name, sql]) => reading(`data.${name}`, `(${sql}) IS NULL`)),
    ...(latePayment
      ? [
          {
            key: 'latePayment.when',
            text: `SELECT FROM ${table.sql} WHERE (${latePayment.when})`,
            values: [],
          },
        ]
      : []),
    ...(action.type === 'set'
      ? [
          {
            key: 'set',
            text: `UPDATE ${table.sql} SET ${action.assignments} WHERE ${named(rule)}`,
            ...onTable,
          },
        ]
      : []),
    ...releases.flatMap((release, index) => {
      const onStock = {
        key: `release[${index}].to`,
        values: columnsOf(release, []),
        grant: `SELECT, UPDATE ON ${release.stock.sql}`,
      };
      return [
        {
          key: `release[${index}].from`,
          text: linesSql(release, '$1'),
          values: [NO_IDS],
          grant: `SELECT ON ${release.lines.sql}`,
        },
        {
          text: `WITH locked AS (${matchStockSql(release, 'FOR NO KEY UPDATE OF stock')}) ${updateStockSql(release)}`,
          ...onStock,
        },
      ];
    }),
    ...followUps.map(({ sql, takesIds }, index) => ({
      key: `then[${index}]`,
      text: sql,
      values: takesIds ? [NO_IDS] : [],
    })),
  ];
}

function grantAdvice(message: string, grant: string | undefined, user: string): string {
  const [, kind, name = 'its tables'] = /for (\w+) (.+)$/.exec(message) ?? [];
  if (kind === 'schema') return `Run: GRANT USAGE ON SCHEMA ${name} TO ${user};`;
  return grant ? `Run: GRANT ${grant} TO ${user};` : `Grant ${user} what this SQL needs on ${name}.`;
}

function sqlAdvice(code: string): string {
  if (code === '42703')
    return 'Check the name. One with capitals, as Prisma makes them, needs double quotes: "paidAt".';
  if (code === '42P01')
    return 'Check the name, and add its schema. One with capitals needs double quotes: "Order".';
  if (code === '08P01' || code === '42P02') return 'Only "then" takes a parameter, and only $1.';
  return 'Correct the SQL. Text values take single quotes.';
}
