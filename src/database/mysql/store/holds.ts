import { BACK_OFF_MS, RETRY_BATCH, RETRY_CLAIM_MS } from '../../../config/tuning';
import type { Database, Sql } from '../../database';
import { holdOf, mayBeEligible, named, unindexed } from '../../rule/conditions';
import { isPostponement } from '../../rule/postponement';
import type { Rule } from '../../rule/rule';
import type { Source } from '../../rule/source';
import type { NewHolds, Retries, RetryKind } from '../../store';
import { idsOf, RETRY_KIND } from '../../store-sql';
import { selectJson } from '../select-json';
import { bind, intervalMs, NOW, valueSql, Verbatim } from '../sql-text';
import { pickAndClaim, readClock, storedValue, upsert } from './statements';

export async function writeHolds(
  tx: Sql,
  rule: Rule,
  { state, reasons, source, waitsMs = {} }: NewHolds,
): Promise<number> {
  const { name, id, deadline, own } = rule;
  const [firstReason] = reasons.values();
  const [firstMs, longestMs] = BACK_OFF_MS[state];
  const rows = await selectJson<[id: string, value: string]>(
    tx,
    [id.textSql, storedValue(deadline.value)],
    bind(
      `FROM ${id.from} WHERE ${named(rule)} AND ${unindexed(mayBeEligible(rule))} AND ${deadline.dueMs} IS NOT NULL
       AND coalesce(${holdOf(rule, 'ot_hold.state')} <> 'skipped', true)`,
      [id.list([...reasons.keys()])],
    ),
  );
  const waits = new Map(Object.entries(waitsMs).filter(([, ms]) => ms !== undefined));
  const sameDeadline = 'due_value = VALUES(due_value)';
  const earlier = `IF(${sameDeadline}, attempts, 0)`;
  const backOff = `${NOW} + ${intervalMs(`least(${firstMs} * pow(2, least(${earlier}, 20)), ${longestMs})`)}`;
  const changes = {
    confirmed_until: `IF(${sameDeadline}, IF(state = 'confirmed', until, confirmed_until), NULL)`,
    until: `IF(row_id IN (${valueSql([...waits.keys()])}), VALUES(until), ${backOff})`,
    attempts: `${earlier} + 1`,
    reason: 'VALUES(reason)',
    source: 'VALUES(source)',
    updated_at: NOW,
    state: 'VALUES(state)',
    due_value: 'VALUES(due_value)',
  };
  const stands = `(state = 'skipped' AND ${sameDeadline}) OR ${isPostponement(rule.dialect, own.holds)}`;
  await upsert(
    tx,
    `${own.holds} (rule, row_id, due_value, state, reason, source, attempts, until)`,
    rows.map(([rowId, value]) => {
      const until = new Verbatim(`${NOW} + ${intervalMs(waits.get(rowId) ?? firstMs)}`);
      return [name, rowId, value, state, reasons.get(rowId) ?? firstReason, source, 1, until];
    }),
    // A `skip` or a postponement may have been stored since the rows were read.
    Object.entries(changes)
      .map(([column, value]) => `${column} = IF(${stands}, ${column}, ${value})`)
      .join(', '),
  );
  return rows.length;
}

export function claimRetries(db: Database, { name, own }: Rule, kind: RetryKind): Promise<Retries[]> {
  const due = `rule = $1 AND until <= ${NOW} AND ${RETRY_KIND} = $2`;
  const pick = `SELECT row_id AS id FROM ${own.holds} WHERE ${due} ORDER BY attempts, until LIMIT ${RETRY_BATCH}`;
  return pickAndClaim(
    db,
    async () => idsOf(await db.rows(pick, name, kind)),
    async (tx, ids) => {
      const holds = await tx.rows<{ id: string; source: Source }>(
        `SELECT row_id AS id, coalesce(source, 'sweep') AS source FROM ${own.holds} FORCE INDEX (PRIMARY)
         WHERE ${due} AND row_id IN ($3) FOR UPDATE`,
        name,
        kind,
        ids,
      );
      const claim = new Date((await readClock(tx)) + RETRY_CLAIM_MS);
      await tx.run(
        `UPDATE ${own.holds} FORCE INDEX (PRIMARY)
         SET until = $3, state = IF(state IN ('confirmed', 'skipped'), 'unconfirmed', state)
         WHERE rule = $1 AND row_id IN ($2)`,
        name,
        idsOf(holds),
        claim,
      );
      const sources = [...new Set(holds.map(({ source }) => source))];
      return sources.map((source) => ({
        source,
        claim,
        ids: idsOf(holds.filter((hold) => hold.source === source)),
      }));
    },
  );
}
