import type { Column } from '../database/catalog';
import type { Database } from '../database/database';
import { isContention, isUnavailable, serverError } from '../database/errors';
import { refuseParameters } from './bind-follow-up';
import { FatalFinding } from './finding';
import type { Rule } from '../database/rule/rule';

/** What is known of a rule while its other parts are resolved. */
export interface Binding extends Pick<Rule, 'definition' | 'table' | 'zone'> {
  db: Database;
}

/** The columns of a query that holds the user's SQL. */
export async function columnsOfQuery(binding: Binding, subject: string, query: string): Promise<Column[]> {
  refuseParameters(subject, query);
  const { catalog, dialect } = binding.db.backend;
  try {
    return await catalog.describeQuery(binding.db, query);
  } catch (error) {
    const answer = serverError(error);
    if (!answer || isUnavailable(error) || isContention(error)) throw error;
    throw new FatalFinding(
      subject,
      `${dialect.product} refuses it: ${answer.message}.`,
      answer.code === '42501'
        ? 'Grant this user SELECT on what the SQL reads.'
        : `Correct the SQL. ${dialect.quotingAdvice}, and the rule's row is ${binding.table.name}.`,
    );
  }
}
