import { replaceParameters } from '../config/sql-text';
import { FatalFinding } from './finding';
import type { RowId } from './row-id';
import type { FollowUp } from './rule';

/** One statement of `then`, with `$ids` spelt out over the array `$1`. */
export function bindFollowUp(id: RowId, subject: string, statement: string): FollowUp {
  const usage = `Write "WHERE ${id.columns.length > 1 ? id.name : 'order_id'} IN ($ids)", with that table's own columns.`;
  let takesIds = false;
  const sql = replaceParameters(statement, (parameter) => {
    takesIds = true;
    if (parameter.toLowerCase() === '$ids') return id.select('$1');
    if (parameter !== '$1') throw new FatalFinding(subject, `there is no parameter ${parameter}.`, usage);
    if (id.columns.length === 1) return parameter;
    throw new FatalFinding(subject, '$1 is an array of single ids, and this key has several columns.', usage);
  });
  return {
    // Everywhere else Postgres infers the array's type from the column that it is compared with.
    sql: sql.replace(/\bunnest\s*\(\s*\$1\s*\)/gi, () => `unnest($1::${id.type}[])`),
    takesIds,
  };
}

/** For SQL that is embedded in our statements, where it would read our own parameters. */
export function refuseParameters(subject: string, sql: string): void {
  replaceParameters(sql, (parameter) => {
    throw new FatalFinding(subject, `it uses ${parameter}.`, 'Remove it: only "then" takes a parameter.');
  });
}
