import { describeError, isDataError, isUnavailable } from '../database/errors';
import type { Problems } from '../observe/problems';
import type { Engine } from '../firing/engine';
import { fire } from '../firing/fire';
import { holdRows } from '../firing/set-aside';
import { inspectRows, type RowView } from '../firing/row-state';
import type { Rule } from '../rules/rule';
import type { Confirmer } from './confirmer';

/** How long wake-ups wait while their rule's table cannot be read. */
const UNREADABLE_RETRY_MS = 2000;

export class PausedError extends Error {}

export interface Visitor {
  engine: Engine;
  confirmer: Confirmer;
  problems: Problems;
}

export interface Sightings {
  /** When to look at each row next, by `performance.now()`; `Infinity` for never. Missing rows are absent. */
  nextLookMs: Map<string, number>;
  fired: Set<string>;
}

/** Fires those of the rows that are due. Rejects only while Postgres is unavailable or firing is paused. */
export async function visitRows(visitor: Visitor, rule: Rule, ids: string[]): Promise<Sightings> {
  const sightings: Sightings = { nextLookMs: new Map(), fired: new Set() };
  await visit(visitor, rule, ids, sightings);
  return sightings;
}

async function visit(visitor: Visitor, rule: Rule, ids: string[], sightings: Sightings): Promise<void> {
  const part = `rule ${rule.name}`;
  try {
    await inspectAndFire(visitor, rule, ids, sightings);
    visitor.problems.report(part, undefined);
  } catch (error) {
    if (error instanceof PausedError || isUnavailable(error)) throw error;
    const oneRowsFault = isDataError(error);
    if (oneRowsFault && ids.length > 1) {
      const half = Math.ceil(ids.length / 2);
      await visit(visitor, rule, ids.slice(0, half), sightings);
      return visit(visitor, rule, ids.slice(half), sightings);
    }
    const reason = describeError(error);
    visitor.problems.note(part, reason);
    // An id that the database's encoding cannot hold fails here too, and has no row to hold.
    const backOffMs = oneRowsFault
      ? await holdRows(visitor.engine, rule, ids, 'failed', reason).catch(() => undefined)
      : undefined;
    for (const id of ids)
      sightings.nextLookMs.set(id, performance.now() + (backOffMs ?? UNREADABLE_RETRY_MS));
  }
}

async function inspectAndFire(
  { engine, confirmer }: Visitor,
  rule: Rule,
  ids: string[],
  sightings: Sightings,
): Promise<void> {
  const { rows, nowMs, paused } = await inspectRows(engine.db, rule, ids);
  if (paused) throw new PausedError();
  const seenAtMs = performance.now();
  const toAsk: string[] = [];
  const toFire: string[] = [];
  for (const [id, row] of rows) {
    sightings.nextLookMs.set(id, seenAtMs + delayMs(row, nowMs));
    if (row.state !== 'due') continue;
    if (!row.hold) (rule.definition.confirm ? toAsk : toFire).push(row.id);
    else if (row.hold.state === 'confirmed') toFire.push(row.id);
  }
  if (toAsk.length > 0) confirmer.request(rule, toAsk, 'message');
  if (toFire.length === 0) return;
  const { fired } = await fire(engine, rule, { ids: toFire }, 'message');
  for (const firing of fired) {
    const id = rule.id.normalize(firing.id) ?? firing.id;
    sightings.fired.add(id);
    sightings.nextLookMs.set(id, Infinity);
  }
}

/** How long until the row needs another look, unless it fires now. */
function delayMs({ state, dueAtMs, hold }: RowView, nowMs: number): number {
  if (dueAtMs === null || state === 'ineligible' || state === 'marked') return Infinity;
  if (state === 'waiting') return dueAtMs - nowMs;
  if (hold && hold.state !== 'asking' && hold.state !== 'confirmed')
    return (hold.untilMs ?? Infinity) - nowMs;
  // Someone else has the row locked, or is asking about it. The longer that lasts, the less often we look.
  return Math.min(Math.max((nowMs - dueAtMs) / 4, 20), 5000);
}
