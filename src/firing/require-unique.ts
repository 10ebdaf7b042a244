import type { Sql } from '../database/database';
import type { Rule } from '../database/rule/rule';
import { RowsError } from './change-rows';

/**
 * Lines and `then` know an order only by its id, so they would reach its twin's too. Call this after the lines are
 * read: it then sees any twin whose lines were among them.
 */
export async function requireUnique(tx: Sql, rule: Rule, ids: string[]): Promise<void> {
  if (rule.id.unique || rule.releases.length + rule.followUps.length === 0) return;
  const twins = await tx.backend.firing.findTwins(tx, rule, ids);
  if (twins.length > 0)
    throw new RowsError(
      twins,
      `${rule.id.name} names several rows, whose lines cannot be told apart. Give "id" the whole key.`,
    );
}
