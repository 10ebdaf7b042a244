import type { Remark } from '../../checks';
import type { Database } from '../../database';
import { isContention, isUnavailable } from '../../errors';
import type { Release, Rule } from '../../rule/rule';
import { inRuleTransaction } from '../../rule/rule-transaction';
import { mysqlError, type MysqlError } from '../errors';
import { startOver } from '../lock-rows';
import { identifier, mask } from '../sql-text';
import { readUser } from './describe-server';

const DENIED = [1142, 1143];
/** EXPLAIN also needs SHOW VIEW on each view, which running the statement does not. */
const VIEW_HIDDEN = 1345;

interface Statement {
  key: string;
  text: string;
  values?: unknown[];
  /** What to grant if it is denied on the table of that name. */
  grant?: { table: string; sql: string };
}

export async function planStatements(db: Database, rule: Rule): Promise<Remark[]> {
  const remarks: Remark[] = [];
  for (const statement of statementsOf(rule)) {
    const remark = await plan(db, rule, statement);
    if (remark) remarks.push({ key: statement.key, ...remark });
  }
  return remarks;
}

async function plan(
  db: Database,
  rule: Rule,
  { text, values = [], grant }: Statement,
): Promise<Remark | undefined> {
  const unchecked = (what: string): Remark => ({
    level: 'warning',
    message: `${what} cannot be checked without running it.`,
    fix: 'Try it on a copy of the database first.',
  });
  if (/^\s*explain\s+(call|do|set)\b/i.test(mask(text))) return unchecked('this kind of statement');
  try {
    // MySQL refuses to plan a write in a read-only transaction, and may call a stored function while it plans.
    await inRuleTransaction(db, rule, (tx) => tx.rows(text, ...values).then(() => startOver(tx)), {
      lockTimeoutMs: 5000,
    });
    return undefined;
  } catch (error) {
    const answer = mysqlError(error);
    if (!answer || isUnavailable(error) || isContention(error)) throw error;
    if (answer.code === VIEW_HIDDEN || answer.message.startsWith('SHOW VIEW '))
      return unchecked('without the grant SHOW VIEW, a statement that reads a view');
    const fix = DENIED.includes(answer.code) ? await grantAdvice(db, answer, grant) : sqlAdvice(answer, text);
    return { level: 'fatal', message: `MySQL refuses it: ${answer.message}.`, fix };
  }
}

function statementsOf(rule: Rule): Statement[] {
  const { table, action, releases, followUps } = rule;
  const { when = 'true', data = {}, latePayment } = rule.definition;
  const isCall = action.type === 'call';
  const grant = { table: table.name, sql: `${isCall ? 'SELECT' : 'SELECT, UPDATE'} ON ${table.sql}` };
  const reading = (key: string, sql: string) => ({
    key,
    text: `SELECT 1 FROM ${table.sql} WHERE (${sql}) LIMIT 0`,
  });
  return [
    {
      key: 'table',
      text: `SELECT ${rule.deadline.dueMs}, ${rule.id.textSql} FROM ${table.sql} LIMIT 0 ${isCall ? '' : 'FOR UPDATE'}`,
      grant,
    },
    reading('when', when),
    ...(isCall ? [reading('done', action.done)] : []),
    // In WHERE, MySQL refuses a sum, which would not be one value for each row.
    ...Object.entries(data).map(([name, sql]) => reading(`data.${name}`, `(${sql}) IS NULL`)),
    ...(latePayment ? [reading('latePayment.when', latePayment.when)] : []),
    ...(action.type === 'set'
      ? [{ key: 'set', text: `EXPLAIN UPDATE ${table.sql} SET ${action.assignments} WHERE false`, grant }]
      : []),
    ...releases.flatMap((release, index) => ofRelease(release, `release[${index}]`)),
    ...followUps.map(({ sql, takesIds }, index) => ({
      key: `then[${index}]`,
      text: `EXPLAIN ${sql}`,
      values: takesIds ? [rule.id.list([])] : [],
    })),
  ];
}

function ofRelease(release: Release, key: string): Statement[] {
  const {
    lines,
    from,
    join,
    where = 'true',
    quantity,
    stock,
    stockWhere = 'true',
    subtract,
    add,
    set,
  } = release;
  const read = [
    quantity,
    ...release.key.map(({ lineColumn }) => lineColumn),
    ...join.map(({ line }) => line.sql),
  ];
  const counters = [subtract, add].flatMap((counter) =>
    counter ? `stock.${counter} = stock.${counter} + 1` : [],
  );
  const matched = release.key.map(({ stockColumn }) => `stock.${stockColumn} IS NULL`);
  return [
    {
      key: `${key}.from`,
      text: `SELECT ${read.join(', ')} FROM ${from} WHERE ${where} LIMIT 0`,
      grant: { table: lines.name, sql: `SELECT ON ${lines.sql}` },
    },
    {
      key: `${key}.to`,
      text: `EXPLAIN UPDATE ${stock.sql} stock SET ${[set ?? [], counters].flat().join(', ')}
             WHERE false AND ${matched.join(' AND ')} AND ${stockWhere}`,
      grant: { table: stock.name, sql: `SELECT, UPDATE ON ${stock.sql}` },
    },
  ];
}

/** MariaDB names the table with its database, and MySQL without. */
async function grantAdvice(
  db: Database,
  { message }: MysqlError,
  grant: Statement['grant'],
): Promise<string> {
  const user = await readUser(db);
  const [, denied = '', bare, schema, table = bare] =
    /^([A-Z, ]+) command denied .* table (?:'(.*)'|`(.*)`\.`(.*)`)$/s.exec(message) ?? [];
  if (grant && (table === undefined || table === grant.table || table === 'stock'))
    return `Run: GRANT ${grant.sql} TO ${user};`;
  if (table === undefined || !/^(SELECT|INSERT|UPDATE|DELETE)$/.test(denied))
    return `Grant ${user} what this SQL needs.`;
  // A firing finds the rows of a statement before it changes them.
  const needed = denied === 'UPDATE' || denied === 'DELETE' ? `SELECT, ${denied}` : denied;
  const name = [schema ?? [], table].flat().map(identifier).join('.');
  return `Check the name, or run: GRANT ${needed} ON ${name} TO ${user};`;
}

function sqlAdvice({ code }: MysqlError, text: string): string {
  if (code === 1054 && /\$\d/.test(mask(text).replace(/\$1\b/g, '')))
    return 'Only "then" takes a parameter, and only $1.';
  if (code === 1054) return 'Check the name. One that is a reserved word needs backticks: `order`.';
  if (code === 1146) return 'Check the name of the table, and its capitals.';
  if (code === 1093)
    return 'MySQL cannot read the changed table in a subquery. Read it through a derived table: (SELECT … FROM (SELECT DISTINCT …) copy).';
  if ([1267, 1270, 1271].includes(code))
    return 'Give both sides one collation, as with CONVERT(… USING utf8mb4) COLLATE ….';
  if (/::|\binterval\s+'|\bany\s*\(\s*\$/i.test(text))
    return `Write it in MySQL's SQL: CAST(x AS CHAR), INTERVAL 30 MINUTE, id IN ($ids).`;
  return 'Correct the SQL. Text values take single quotes, and a name that is a reserved word takes backticks.';
}
