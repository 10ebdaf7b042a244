import type { Sql } from '../database/database';
import type { Rule } from '../database/rule/rule';
import { FatalFinding } from './finding';

/** Throws where the database would run some SQL of the rule, but not as its author meant. */
export function checkSql(db: Sql, { name, definition, table, releases }: Rule): void {
  const tables = [table, ...releases.flatMap(({ lines, stock }) => [lines, stock])];
  for (const [key, sql] of sqlOf(definition)) {
    const refusal = sql === undefined ? undefined : db.backend.catalog.refuseSql(sql, tables);
    if (refusal) throw new FatalFinding(`rules.${name}.${key}`, refusal.message, refusal.fix);
  }
}

type Keyed = [key: string, sql: string | undefined];

function sqlOf({ when, set, done, due, data = {}, latePayment, release, then }: Rule['definition']): Keyed[] {
  return [
    ['when', when],
    ['set', set],
    ['done', done],
    ['due.sql', due.sql],
    [`due.${due.offset?.direction ?? 'after'}.sql`, due.offset?.sql],
    ['latePayment.when', latePayment?.when],
    ...Object.entries(data).map(([name, sql]): Keyed => [`data.${name}`, sql]),
    ...release.flatMap((each, index): Keyed[] => [
      [`release[${index}].from.sql`, typeof each.from === 'string' ? undefined : each.from.sql],
      [`release[${index}].where`, each.where],
      [`release[${index}].stockWhere`, each.stockWhere],
      [`release[${index}].set`, each.set],
    ]),
    ...then.map((sql, index): Keyed => [`then[${index}]`, sql]),
  ];
}
