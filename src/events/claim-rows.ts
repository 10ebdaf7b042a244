import type { Database, Sql } from '../database/database';
import { overdue } from '../database/rule/conditions';
import type { Rule } from '../database/rule/rule';
import type { RequestedRow, RowClaim } from '../database/store';
import { idsOf } from '../database/store-sql';
import { dropDeadHolds } from '../firing/live-holds';

/** Deletes the holds of retries whose rows are no longer due, as when they were paid or their deadline lies ahead. */
export async function dropStaleHolds(
  tx: Sql,
  rule: Rule,
  rows: RequestedRow[],
  claims: RowClaim[],
): Promise<void> {
  const stale = rows.filter((row) => row.claim && !claims.some((claim) => claim.row === row));
  if (stale.length === 0) return;
  await dropDeadHolds(tx, { ...rule, when: `(${overdue(rule)})` }, idsOf(stale), `state <> 'skipped'`);
}

/** For claims that led to no request. A row that has failed before keeps its count and its reason. */
export async function giveBackRows(db: Database, rule: Rule, claims: RowClaim[]): Promise<void> {
  const { name, own, dialect } = rule;
  const among = `rule = $1 AND ${dialect.oneOf('row_id', '$2', 'text')}`;
  await db.transaction(async (tx) => {
    const ours = [name, dialect.list(idsOf(await lockClaimed(tx, rule, claims)))];
    await tx.run(`${dialect.deleteByKey(own.holds)} WHERE ${among} AND attempts = 0`, ...ours);
    await tx.run(
      `UPDATE ${dialect.byKey(own.holds)} SET state = 'unconfirmed', until = ${dialect.now} WHERE ${among}`,
      ...ours,
    );
  });
}

/** What a `confirm` endpoint has decided. A `proceed` counts for `freshMs`. */
export type Verdict = { state: 'confirmed'; freshMs: number } | { state: 'skipped'; reason: string };

/** Stores it for the deadline that was asked about, unless the claim has been taken over. `until` ends a `proceed`. */
export async function storeVerdict(
  db: Database,
  rule: Rule,
  claims: RowClaim[],
  verdict: Verdict,
): Promise<{ ids: string[]; until: Date } | undefined> {
  if (claims.length === 0) return undefined;
  const { byKey, oneOf, list, now, fromEpochMs } = rule.dialect;
  return db.transaction(async (tx) => {
    const ours = await lockClaimed(tx, rule, claims);
    if (!ours[0]) return undefined;
    const proceed = verdict.state === 'confirmed';
    const untilMs = Math.floor(ours[0].nowMs) + (proceed ? verdict.freshMs : 0);
    await tx.run(
      `UPDATE ${byKey(rule.own.holds)}
       SET state = '${verdict.state}', until = ${proceed ? fromEpochMs(String(untilMs)) : 'NULL'}, reason = $3, updated_at = ${now}
       WHERE rule = $1 AND ${oneOf('row_id', '$2', 'text')}`,
      rule.name,
      list(idsOf(ours)),
      proceed ? null : verdict.reason,
    );
    return { ids: idsOf(ours), until: new Date(untilMs) };
  });
}

/** Locks the holds of these claims, and gives those that have not been taken over. */
async function lockClaimed(
  tx: Sql,
  { name, own, dialect }: Rule,
  claims: RowClaim[],
): Promise<{ id: string; nowMs: number }[]> {
  const { byKey, oneOf, list, now, epochMs } = dialect;
  const ends = new Map(claims.map(({ row, untilMs }) => [row.id, Math.round(untilMs)]));
  const holds = await tx.rows<{ id: string; untilMs: number; nowMs: number }>(
    `SELECT row_id AS id, ${epochMs('until')} AS "untilMs", ${epochMs(now)} AS "nowMs" FROM ${byKey(own.holds)}
     WHERE rule = $1 AND ${oneOf('row_id', '$2', 'text')} AND state = 'asking' ORDER BY row_id FOR UPDATE`,
    name,
    list([...ends.keys()]),
  );
  return holds.filter(({ id, untilMs }) => Math.round(untilMs) === ends.get(id));
}
