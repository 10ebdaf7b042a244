import type { Database, Transaction } from '../../database/database';
import { lockBrake } from '../../firing/brake-count';
import { isPaused } from '../../firing/pause';
import { readRulePauses } from '../../firing/rule-pauses';
import type { Origin } from './act';
import { recordAct } from './record-act';

/** What is left of an allowance ends then, so that a generous one does not leave the rule without its brake. */
export const ALLOWANCE_MS = 3_600_000;

export interface PauseState {
  /** Whether what the act named is paused by that name now: the one rule, or all. */
  paused: boolean;
  rule: string | null;
  allPaused: boolean;
  /** The rules that are paused by name. */
  pausedRules: string[];
}

/** Once it resolves, no replica fires the rule, or without one any rule, until it is resumed. */
export async function pause(db: Database, rule: string | undefined, origin: Origin): Promise<PauseState> {
  await db.transaction(async (tx) => {
    if (!(await recordAct(tx, { kind: 'pause', rule }, origin))) return;
    const skipDuplicates = true;
    if (rule === undefined) await tx.models.pause.createMany({ data: [{}], skipDuplicates });
    else
      await tx.models.rulePause.createMany({
        data: { rule, pausedBy: 'person', reason: origin.reason || null },
        skipDuplicates,
      });
  });
  await db.backend.firing.waitForFirings(db);
  return readPauseState(db, rule);
}

/** Without a rule it ends only the pause of all, so that nobody releases a brake in passing. */
export async function resume(
  db: Database,
  { rule, allow }: { rule?: string; allow?: number },
  origin: Origin,
): Promise<PauseState> {
  await db.transaction(async (tx) => {
    const detail = allow === undefined ? undefined : { allow };
    if (!(await recordAct(tx, { kind: 'resume', rule, detail }, origin))) return;
    if (rule === undefined) await tx.models.pause.deleteMany();
    else await resumeRule(tx, rule, allow);
  });
  return readPauseState(db, rule);
}

/** Only a brake's own pause restarts its count, so a second click lets no more rows through than the first. */
async function resumeRule(tx: Transaction, rule: string, allow: number | undefined): Promise<void> {
  const { now, intervalMs } = tx.backend.dialect;
  await lockBrake(tx, rule);
  const current = await tx.models.rulePause.findUnique({ where: { rule } });
  if (current?.pausedBy === 'brake') await tx.models.brakeCount.deleteMany({ where: { rule } });
  await tx.models.rulePause.deleteMany({ where: { rule } });
  if (allow === undefined) return;
  await tx.run(
    `UPDATE ${tx.own.ruleStates} SET allowance = ${allow}, allowance_until = ${now} + ${intervalMs(ALLOWANCE_MS)} WHERE rule = $1`,
    rule,
  );
}

async function readPauseState(db: Database, rule: string | undefined): Promise<PauseState> {
  const allPaused = await isPaused(db);
  const pausedRules = [...(await readRulePauses(db)).keys()];
  const paused = rule === undefined ? allPaused : pausedRules.includes(rule);
  return { paused, rule: rule ?? null, allPaused, pausedRules };
}
