import type { Database } from '../database/database';
import { classify, describeError } from '../database/errors';
import type { RowState } from '../database/firing-values';
import { mayBeEligible } from '../database/rule/conditions';
import type { Rule } from '../database/rule/rule';
import { despiteFailedRows, sparingFailedRows } from './despite-bad-rows';
import type { Engine } from './engine';
import { setAside } from './set-aside';
import type { Source } from '../database/rule/source';

export type { RowState };

export interface RowStates {
  /** The database's clock. */
  nowMs: number;
  paused: boolean;
  /** By normalized id. An id with no row is absent. */
  rows: Map<string, RowState>;
  /** Why the database refuses the id itself, as Postgres does one that its encoding lacks. */
  refused: Map<string, string>;
}

/** Reads without locking, so it is advice: firing judges again. Rows on which `when` raises are set aside as failed. */
export async function readRowStates(
  engine: Engine,
  rule: Rule,
  ids: string[],
  source: Source,
): Promise<RowStates> {
  const read = (some: string[]) => readRowStates(engine, rule, some, source);
  try {
    return await despiteFailedRows(rule, (asked) => selectRowStates(engine.db, asked, ids));
  } catch (error) {
    if (classify(error) !== 'row' || ids.length === 0) throw error;
    const bad = await engine.db.backend.firing.findBadRows(engine.db, rule, ids, 'judge');
    const reasons = new Map(bad.map(({ id, message }) => [id, message]));
    await setAside(engine, rule, { state: 'failed', reasons, source });
    const others = ids.filter((id) => !reasons.has(id));
    if (bad.length > 0) {
      const spared = sparingFailedRows({ ...rule, when: mayBeEligible(rule) });
      return merge(await read(others), await selectRowStates(engine.db, spared, [...reasons.keys()]));
    }
    if (ids.length === 1)
      return { ...(await read([])), refused: new Map([[ids[0] ?? '', describeError(error)]]) };
    const half = Math.ceil(ids.length / 2);
    return merge(await read(ids.slice(0, half)), await read(ids.slice(half)));
  }
}

function merge(first: RowStates, second: RowStates): RowStates {
  return {
    ...second,
    rows: new Map([...first.rows, ...second.rows]),
    refused: new Map([...first.refused, ...second.refused]),
  };
}

async function selectRowStates(db: Database, rule: Rule, ids: string[]): Promise<RowStates> {
  const { id } = rule;
  const { rows, ...clock } = await db.backend.firing.readStates(db, rule, ids);
  return {
    ...clock,
    rows: new Map(rows.map((row) => [id.normalize(row.id) ?? row.id, row])),
    refused: new Map(),
  };
}
