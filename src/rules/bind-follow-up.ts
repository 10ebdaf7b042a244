import { replaceParameters } from '../config/sql-text';
import type { Sql } from '../database/database';
import { FatalFinding } from './finding';
import type { RowId } from '../database/rule/row-id';
import type { FollowUp } from '../database/rule/rule';

/** One statement of `then`, with `$ids` spelt out over the parameter `$1`. */
export function bindFollowUp(db: Sql, id: RowId, subject: string, statement: string): Promise<FollowUp> {
  const usage = `Write "WHERE ${id.columns.length > 1 ? id.name : 'order_id'} IN ($ids)", with that table's own columns.`;
  let takesIds = false;
  const sql = replaceParameters(statement, (parameter) => {
    takesIds = true;
    if (parameter.toLowerCase() === '$ids') return id.select('$1');
    if (parameter !== '$1') throw new FatalFinding(subject, `there is no parameter ${parameter}.`, usage);
    if (id.columns.length === 1) return parameter;
    throw new FatalFinding(subject, '$1 is an array of single ids, and this key has several columns.', usage);
  });
  return db.backend.catalog.followUp(db, id, { sql, takesIds });
}

/** For SQL that is embedded in our statements, where it would read our own parameters. */
export function refuseParameters(subject: string, sql: string): void {
  replaceParameters(sql, (parameter) => {
    throw new FatalFinding(subject, `it uses ${parameter}.`, 'Remove it: only "then" takes a parameter.');
  });
}
