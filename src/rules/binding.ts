import { describeQuery, type Column } from '../database/catalog';
import type { Database } from '../database/database';
import { useShopSchemas } from '../database/search-path';
import { isContention, isUnavailable, postgresError } from '../database/errors';
import { refuseParameters } from './bind-follow-up';
import { FatalFinding } from './finding';
import type { Rule } from './rule';

/** What is known of a rule while its other parts are resolved. */
export interface Binding extends Pick<Rule, 'definition' | 'table' | 'zone'> {
  db: Database;
}

/** The columns of a query that holds the user's SQL. */
export async function columnsOfQuery(binding: Binding, subject: string, query: string): Promise<Column[]> {
  refuseParameters(subject, query);
  try {
    return await binding.db.transaction((tx) => describeQuery(tx, query), {
      readOnly: true,
      prelude: [useShopSchemas(binding.db)],
    });
  } catch (error) {
    const answer = postgresError(error);
    if (!answer || isUnavailable(error) || isContention(error)) throw error;
    throw new FatalFinding(
      subject,
      `Postgres refuses it: ${answer.message}.`,
      answer.code === '42501'
        ? 'Grant this user SELECT on what the SQL reads.'
        : `Correct the SQL. A name with capitals needs double quotes, and the rule's row is ${binding.table.name}.`,
    );
  }
}
