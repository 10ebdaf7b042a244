import { quote } from '../../config/error';
import { STOCK_QUEUE_MS } from '../../config/tuning';
import type { Database, Transaction } from '../../database/database';
import { isContention } from '../../database/errors';
import type { Rule } from '../../database/rule/rule';
import { endpointOf, sendRows } from '../../events/send-rows';
import type { Engine } from '../../firing/engine';
import { fire } from '../../firing/fire';
import { isRulePaused } from '../../firing/rule-pauses';
import { ROW_IS_LOCKED } from '../../firing/set-aside';
import { CLOSE_RULE, closingEarly } from '../../presets/shop/rules';
import { ActRefusal, type Origin } from './act';
import { isBeingCalled, noSuchRow, requireOpenRow, withLockedRow } from './lock-row';
import { findRepeat, recordAct } from './record-act';

/** `under_way`: the shop's endpoint has been asked, and has not finished. */
export type FireResult = 'fired' | 'under_way';

/** An attempt passes over a locked row, and a second request for the same row locks it for a moment. */
const TRIES = 4;
const BEING_CONFIRMED = ['asking', 'confirmed'] as const;

interface Request {
  id: string;
  /** By the database's clock. */
  askedAtMs: number;
}

/**
 * Fires the rule for a row without waiting for its deadline. It goes the way of any firing: `when` is judged under
 * the row's lock, `confirm` is asked, and the brake counts it. It throws an `ActRefusal` if that fails.
 */
export async function fireNow(
  engine: Engine,
  rule: Rule,
  typedId: string,
  origin: Origin,
): Promise<FireResult> {
  const { db } = engine;
  const ahead = dueNow(rule);
  const request = await withLockedRow(db, ahead, typedId, (tx, id) => accept(tx, ahead, typedId, id, origin));
  if (await hasFired(db, rule, request)) return 'fired';
  for (let tries = 1; ; tries++) {
    await attempt(engine, ahead, request.id);
    if (await hasFired(db, rule, request)) return 'fired';
    // The lock outwaits a replica that has taken the row first.
    const obstacle = await withLockedRow(db, ahead, request.id, (tx) => findObstacle(tx, ahead, request.id));
    if (await hasFired(db, rule, request)) return 'fired';
    if (obstacle === 'under_way') return obstacle;
    if (obstacle !== 'was_locked') throw obstacle;
    if (tries === TRIES) throw notFired(rule, request.id, ROW_IS_LOCKED);
  }
}

/** The rule with every deadline reached. A row that has none counts as due at this moment. */
function dueNow(rule: Rule): Rule {
  const { deadline, dialect } = rule;
  const dueMs = `coalesce(${deadline.dueMs}, ${dialect.epochMs(dialect.now)})`;
  const value = `coalesce(${deadline.value}, 0)`;
  const action = rule.name === CLOSE_RULE ? closingEarly(rule) : rule.action;
  return { ...rule, action, deadline: { ...deadline, dueMs, value, reachedBy: () => 'true' } };
}

/** Records the act, and ends the row's postponement or back-off. A postponement that comes after this still wins. */
async function accept(
  tx: Transaction,
  rule: Rule,
  typedId: string,
  id: string | undefined,
  origin: Origin,
): Promise<Request> {
  const earlier = await findRepeat(tx, origin);
  if (earlier) return { id: earlier.rowId ?? typedId, askedAtMs: earlier.atMs };
  if (id === undefined) throw noSuchRow(rule, typedId);
  const { nowMs } = await requireOpenRow(tx, rule, id);
  if (await isRulePaused(tx, rule)) throw pausedRefusal(rule);
  const where = { rule: rule.name, rowId: id, state: { notIn: [...BEING_CONFIRMED] } };
  await tx.models.hold.deleteMany({ where });
  await recordAct(tx, { kind: 'fire', rule: rule.name, rowId: id }, origin);
  return { id, askedAtMs: nowMs };
}

async function attempt(engine: Engine, rule: Rule, id: string): Promise<void> {
  const endpoint = endpointOf(engine, rule);
  try {
    if (endpoint) await sendRows(endpoint, [id], 'request');
    else await fire(engine, rule, [id], 'request', { wait: true, retry: { queueMs: STOCK_QUEUE_MS } });
  } catch (error) {
    if (!isContention(error)) throw error;
  }
}

async function hasFired(db: Database, { name, dialect }: Rule, { id, askedAtMs }: Request): Promise<boolean> {
  const firings = await db.rows(
    `SELECT row_id FROM ${db.own.history} WHERE row_id = $1 AND rule = $2 AND fired_at >= ${dialect.fromEpochMs(String(askedAtMs))}`,
    id,
    name,
  );
  return firings.length > 0;
}

/** Why the row has not fired. After `was_locked`, nothing is in the way of another attempt. */
async function findObstacle(
  tx: Transaction,
  rule: Rule,
  id: string,
): Promise<ActRefusal | 'under_way' | 'was_locked'> {
  const where = { rule: rule.name, rowId: id };
  const hold = await tx.models.hold.findFirst({
    where,
    select: { state: true, reason: true, postponedUntil: true },
  });
  if (BEING_CONFIRMED.some((state) => state === hold?.state) || (await isBeingCalled(tx, rule, id)))
    return 'under_way';
  if (await isRulePaused(tx, rule)) return pausedRefusal(rule);
  try {
    await requireOpenRow(tx, rule, id);
  } catch (error) {
    if (error instanceof ActRefusal) return error;
    throw error;
  }
  const postponed = hold?.state === 'skipped' && hold.postponedUntil !== null;
  const cause = postponed ? 'someone postponed it meanwhile' : (hold?.reason ?? ROW_IS_LOCKED);
  if (cause !== ROW_IS_LOCKED) return notFired(rule, id, cause);
  await tx.models.hold.deleteMany({ where });
  return 'was_locked';
}

function notFired({ name }: Rule, id: string, cause: string): ActRefusal {
  return new ActRefusal('not_fired', `${name} did not fire for ${quote(id)}: ${cause}`);
}

function pausedRefusal({ name }: Rule): ActRefusal {
  return new ActRefusal(
    'paused',
    `${name} is paused, so it fires for no row. "order-timeout status" says why.`,
  );
}
