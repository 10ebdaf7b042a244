import type { Database } from '../database/database';
import type { Rule } from '../database/rule/rule';

/** A statement that is mended, as by an index, stops being reported after this long. */
const REPORTED_MS = 15 * 60_000;

interface SlowThen {
  index: number;
  tookMs: number;
  rows: number;
}

/** Keeps the latest measurement where `status` and `doctor` can read it. */
export async function recordSlowThen(db: Database, rule: Rule, slow: SlowThen): Promise<void> {
  const statement = rule.definition.then[slow.index];
  const update = { slowThen: JSON.stringify({ ...slow, statement, atMs: Date.now() }) };
  await db.transaction(({ models }) =>
    models.ruleState.upsert({ where: { rule: rule.name }, create: { rule: rule.name, ...update }, update }),
  );
}

/** A sentence that names the rule's statement that was slow lately, if one was and has not been edited since. */
export async function describeSlowThen(db: Database, rule: Rule): Promise<string | undefined> {
  if (rule.followUps.length === 0) return undefined;
  const state = await db.transaction(({ models }) =>
    models.ruleState.findUnique({ where: { rule: rule.name } }),
  );
  if (!state?.slowThen) return undefined;
  const { index, tookMs, rows, statement, atMs } = JSON.parse(state.slowThen) as SlowThen & {
    statement: string;
    atMs: number;
  };
  if (rule.definition.then[index] !== statement || Date.now() - atMs > REPORTED_MS) return undefined;
  const locked = index < rule.followUpsBeforeRelease ? 'its orders' : 'its orders and their stock';
  return `then[${index}] took ${Math.round(tookMs)} ms for a batch of ${rows}, with ${locked} locked: ${statement.replace(/\s+/g, ' ')}`;
}
