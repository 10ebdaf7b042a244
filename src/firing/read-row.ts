import { isContention } from '../database/errors';
import type { Rule } from '../database/rule/rule';
import type { Engine } from './engine';
import { fire } from './fire';
import { readPostponements } from './postponements';
import { readRowStates, type RowState } from './row-state';

export const ROW_STATES = [
  'waiting',
  'fired',
  'ineligible',
  'paused',
  'blocked',
  'skipped',
  'failed',
] as const;

export interface Reading {
  state: (typeof ROW_STATES)[number];
  dueAtMs: number | null;
  nowMs: number;
}

/** Where a row stands with a rule, after firing it if it is overdue. Nothing where there is no such row. */
export async function readRow(engine: Engine, rule: Rule, typedId: string): Promise<Reading | undefined> {
  const id = rule.id.normalize(typedId);
  if (id === undefined) return undefined;
  let states = await readRowStates(engine, rule, [id], 'read');
  const found = states.rows.get(id);
  if (found?.state === 'due' || found?.state === 'waiting') {
    const untilMs = (await readPostponements(engine.db, rule, [found.id])).get(found.id)?.untilMs;
    const { nowMs } = states;
    if (untilMs === null) return { state: 'skipped', dueAtMs: null, nowMs };
    if (untilMs) return { state: 'waiting', dueAtMs: Math.max(untilMs, found.dueAtMs ?? 0), nowMs };
  }
  if (found?.state === 'due') {
    await fireOnRead(engine, rule, id);
    states = await readRowStates(engine, rule, [id], 'read');
  }
  const row = states.rows.get(id);
  return (
    row && {
      state: await stateOf(engine, rule, states.paused, row),
      dueAtMs: row.dueAtMs,
      nowMs: states.nowMs,
    }
  );
}

/** It waits briefly for a payment or a close under way, and never for a `confirm` endpoint. */
export async function fireOnRead(engine: Engine, rule: Rule, id: string): Promise<void> {
  try {
    await fire(engine, rule, [id], 'read', { wait: true });
  } catch (error) {
    if (!isContention(error)) throw error;
  }
}

async function stateOf(
  { db }: Engine,
  rule: Rule,
  paused: boolean,
  row: RowState,
): Promise<Reading['state']> {
  if (row.state === 'waiting') return 'waiting';
  if (row.state === 'marked') return 'fired';
  if (row.state === 'ineligible') {
    const query = { where: { rowId: row.id, rule: rule.name }, select: { id: true } };
    return (await db.transaction(({ models }) => models.history.findFirst(query))) ? 'fired' : 'ineligible';
  }
  const held = row.hold?.state;
  if (held === 'failed' || (held === 'skipped' && row.hold?.untilMs === null)) return held;
  return paused ? 'paused' : 'blocked';
}
