import type { Sql } from '../../database';
import type { FollowUp, Rule } from '../../rule/rule';
import type { MysqlFollowUp } from '../binding';
import { asServerError } from '../errors';
import { lockAhead } from '../lock-ahead';
import { withoutWaiting } from '../lock-rows';
import { bind } from '../sql-text';
import { writeByKey } from '../write-by-key';

const NOWAIT_FAILED = 3572;

/** As the shop wrote it, a statement could wait for any locked row that it passes, even another order's. */
export async function runFollowUp(tx: Sql, followUp: FollowUp, _rule: Rule, ids: string[]): Promise<number> {
  const { plan, typed } = followUp as MysqlFollowUp;
  const values = followUp.takesIds ? typed.values(ids) : [];
  const touched = await (plan ? writeByKey(tx, plan, values) : runIfFree(tx, bind(typed.sql, values)));
  if (touched !== undefined) return touched;
  throw asServerError({ errno: NOWAIT_FAILED, sqlMessage: 'a row that "then" changes is locked' });
}

async function runIfFree(tx: Sql, statement: string): Promise<number | undefined> {
  return (await lockAhead(tx, statement)) ? tx.run(withoutWaiting(statement)) : undefined;
}
