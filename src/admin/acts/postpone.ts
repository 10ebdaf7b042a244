import { quote } from '../../config/error';
import type { Sql } from '../../database/database';
import { FOREVER_MS, isPostponement } from '../../database/rule/postponement';
import type { Rule } from '../../database/rule/rule';
import { despiteFailedRows } from '../../firing/despite-bad-rows';
import type { Engine } from '../../firing/engine';
import { readPostponements, type Postponement } from '../../firing/postponements';
import { ActRefusal, type Origin } from './act';
import { noSuchRow, requireOpenRow, withLockedRow, type OpenRow } from './lock-row';
import { isRepeat, recordAct } from './record-act';

export type Delay = { byMs: number } | { until: Date } | { forever: true };

/** Once it resolves, the rule does not fire for the row before the new deadline, on any replica. */
export async function postpone(
  { db, observer }: Engine,
  rule: Rule,
  typedId: string,
  delay: Delay,
  origin: Origin,
): Promise<void> {
  await despiteFailedRows(rule, (asked) =>
    withLockedRow(db, asked, typedId, async (tx, id) => {
      if (await isRepeat(tx, origin)) return;
      if (id === undefined) throw noSuchRow(rule, typedId);
      const row = await requireOpenRow(tx, asked, id);
      const earlier = (await readPostponements(tx, rule, [id])).get(id);
      const untilMs = newDeadline(id, row, earlier, delay);
      await storePostponement(tx, rule, id, { ...row, untilMs, reason: origin.reason || null });
      const until = untilMs === null ? null : new Date(untilMs).toISOString();
      await recordAct(tx, { kind: 'postpone', rule: rule.name, rowId: id, detail: { until } }, origin);
    }),
  );
  observer.holdsChanged?.(rule);
}

/** Ends the row's postponement, if it has one. The retrier then fires the row if it is overdue, with or without a wake-up. */
export async function unpostpone(
  { db, observer }: Engine,
  rule: Rule,
  typedId: string,
  origin: Origin,
): Promise<boolean> {
  const { own, dialect } = rule;
  const ended = await withLockedRow(db, rule, typedId, async (tx, id) => {
    if (await isRepeat(tx, origin)) return true;
    if (id === undefined) throw noSuchRow(rule, typedId);
    const count = await tx.run(
      `UPDATE ${dialect.byKey(own.holds)} SET until = ${dialect.now}, postponed_until = ${dialect.now}
       WHERE rule = $1 AND row_id = $2 AND ${isPostponement(dialect, own.holds)}`,
      rule.name,
      id,
    );
    if (count > 0) await recordAct(tx, { kind: 'unpostpone', rule: rule.name, rowId: id }, origin);
    return count > 0;
  });
  observer.holdsChanged?.(rule);
  return ended;
}

/** `null` is for ever. */
function newDeadline(
  id: string,
  { dueAtMs, nowMs }: OpenRow,
  earlier: Postponement | undefined,
  delay: Delay,
): number | null {
  if ('forever' in delay) return null;
  if (dueAtMs === null || dueAtMs >= FOREVER_MS)
    throw new ActRefusal('no_deadline', `${quote(id)} has no deadline, so there is none to postpone.`);
  if ('until' in delay) {
    const leastMs = Math.max(dueAtMs, nowMs);
    if (delay.until.getTime() > leastMs) return delay.until.getTime();
    throw new ActRefusal(
      'not_later',
      `A postponement must end after both the present and the row's own deadline. Give a time after ${new Date(leastMs).toISOString()}.`,
    );
  }
  if (earlier?.untilMs !== null)
    return Math.ceil(Math.max(dueAtMs, nowMs, earlier?.untilMs ?? 0)) + delay.byMs;
  throw new ActRefusal(
    'postponed',
    `${quote(id)} is postponed for ever, and more time would shorten that. Give it a time with "until", or take the postponement back.`,
  );
}

/** It replaces any back-off, and any question to `confirm` or answer from it. The row is asked about afresh at the end. */
async function storePostponement(
  tx: Sql,
  { name, own, dialect }: Rule,
  id: string,
  { dueValue, untilMs, reason }: OpenRow & Pick<Postponement, 'untilMs' | 'reason'>,
): Promise<void> {
  const until = dialect.fromEpochMs(String(untilMs ?? FOREVER_MS));
  await tx.run(
    `UPDATE ${dialect.byKey(own.holds)}
     SET state = 'skipped', due_value = ${dialect.literal(dueValue ?? '0')}, until = ${untilMs === null ? 'NULL' : until},
         postponed_until = ${until}, reason = $3, source = 'backlog', attempts = 0, confirmed_until = NULL, updated_at = ${dialect.now}
     WHERE rule = $1 AND row_id = $2`,
    name,
    id,
    reason,
  );
}
