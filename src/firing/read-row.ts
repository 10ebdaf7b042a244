import type { Sql } from '../database/database';
import { isContention, isDataError } from '../database/errors';
import { epochMs } from '../database/sql-text';
import type { Engine } from './engine';
import { fire } from './fire';
import { inspectRows, type Inspection, type RowView } from './row-state';
import type { Rule } from '../rules/rule';

export const ROW_STATES = [
  'waiting',
  'fired',
  'ineligible',
  'paused',
  'blocked',
  'skipped',
  'failed',
] as const;
export type RowState = (typeof ROW_STATES)[number];

export interface Reading {
  state: RowState;
  dueAtMs: number | null;
  nowMs: number;
}

/** Where a row stands with a rule, after firing it if it is overdue. Nothing where there is no such row. */
export async function readRow(engine: Engine, rule: Rule, typedId: string): Promise<Reading | undefined> {
  const id = rule.id.normalize(typedId);
  if (id === undefined) return undefined;
  try {
    return await readAndFire(engine, rule, id);
  } catch (error) {
    // `when` raises on this row, so nothing more can be said of it.
    if (!isDataError(error)) throw error;
    const [clock] = await engine.db.rows<{ nowMs: number }>(`SELECT ${epochMs('now()')} AS "nowMs"`);
    return clock && { state: 'failed', dueAtMs: null, ...clock };
  }
}

async function readAndFire(engine: Engine, rule: Rule, id: string): Promise<Reading | undefined> {
  let inspection = await inspectRows(engine.db, rule, [id]);
  if (inspection.rows.get(id)?.state === 'due') {
    await fireOnRead(engine, rule, id);
    inspection = await inspectRows(engine.db, rule, [id]);
  }
  const row = inspection.rows.get(id);
  return (
    row && {
      state: await stateOf(engine.db, rule, inspection, row),
      dueAtMs: row.dueAtMs,
      nowMs: inspection.nowMs,
    }
  );
}

/** It waits briefly for a payment or a close under way, and never for a `confirm` endpoint. */
export async function fireOnRead(engine: Engine, rule: Rule, id: string): Promise<void> {
  try {
    await fire(engine, rule, { ids: [id], wait: true }, 'read');
  } catch (error) {
    if (!isContention(error)) throw error;
  }
}

export async function stateOf(sql: Sql, rule: Rule, { paused }: Inspection, row: RowView): Promise<RowState> {
  if (row.state === 'waiting') return 'waiting';
  if (row.state === 'marked') return 'fired';
  if (row.state === 'ineligible') {
    const history = await sql.rows(
      'SELECT 1 FROM order_timeout.history WHERE row_id = $1 AND rule = $2 LIMIT 1',
      row.id,
      rule.name,
    );
    return history.length > 0 ? 'fired' : 'ineligible';
  }
  const held = row.hold?.state;
  if (held === 'failed' || held === 'skipped') return held;
  return paused ? 'paused' : 'blocked';
}
