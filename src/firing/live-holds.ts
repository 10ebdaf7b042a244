import type { Sql } from '../database/database';
import { eligible, holdOf, named, unindexed, unmarked } from '../database/rule/conditions';
import type { Rule } from '../database/rule/rule';
import { idsOf } from '../database/store-sql';

const PAGE = 2000;

/** The ids of the rule's holds that meet the condition, a page at a time. */
export async function* pagesOfHolds(
  sql: Sql,
  { name, own }: Rule,
  condition: string,
): AsyncGenerator<string[]> {
  let ids: string[] = [];
  do {
    const after = ids.at(-1);
    ids = idsOf(
      await sql.rows(
        `SELECT row_id AS id FROM ${own.holds}
         WHERE rule = $1 AND row_id ${after === undefined ? '>=' : '>'} $2 AND ${condition} ORDER BY row_id LIMIT ${PAGE}`,
        name,
        after ?? '',
      ),
    );
    if (ids.length > 0) yield ids;
  } while (ids.length === PAGE);
}

/** Those of the ids whose holds still matter: the row waits to fire, at the deadline that it was held for. */
export async function findLiveHolds(tx: Sql, rule: Rule, ids: string[]): Promise<string[]> {
  const { id } = rule;
  // The deadline comes first: where its SQL raises, so must this, or the hold that says so would count as stale.
  const waits = `${rule.deadline.dueMs} IS NOT NULL AND ${holdOf(rule, '1')} IS NOT NULL AND ${eligible(rule)} AND ${unmarked(rule)}`;
  // A hold may date from when the rule had another key.
  const possible = ids.filter((each) => id.normalize(each) !== undefined);
  const text = `SELECT ${id.textSql} AS id FROM ${id.from} WHERE ${named(rule)} AND ${unindexed(waits)}`;
  return idsOf(await tx.rows(text, id.list(possible)));
}

/** Deletes those of the holds that meet the condition and no longer matter. */
export async function dropDeadHolds(tx: Sql, rule: Rule, ids: string[], condition: string): Promise<void> {
  const { name, own, dialect } = rule;
  const among = `rule = $1 AND ${dialect.oneOf('row_id', '$2', 'text')}`;
  const deadAmong = async (some: string[]): Promise<string[]> => {
    const live = new Set(await findLiveHolds(tx, rule, some));
    return some.filter((id) => !live.has(id));
  };
  const suspects = await deadAmong(ids);
  if (suspects.length === 0) return;
  // Judged again under the lock, since a hold may just have been rewritten for a new deadline.
  const lock = `SELECT row_id AS id FROM ${dialect.byKey(own.holds)} WHERE ${among} AND ${condition} FOR UPDATE SKIP LOCKED`;
  const dead = await deadAmong(idsOf(await tx.rows(lock, name, dialect.list(suspects))));
  await tx.run(`${dialect.deleteByKey(own.holds)} WHERE ${among}`, name, dialect.list(dead));
}
