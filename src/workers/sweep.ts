import type { Problems } from '../observe/problems';
import type { Rule } from '../rules/rule';
import type { Drainer } from './drainer';
import { Loop } from './loop';

/** Wake-ups get this long to arrive, so that a firing by the sweep means that one did not. */
const MARGIN_MS = 500;

export function sweepName(rule: Rule): string {
  return `sweep ${rule.name}`;
}

/** The safety net. Each rule has its own loop, so that one's backlog or fault delays no other. */
export function startSweep(rule: Rule, intervalMs: number, drainer: Drainer, problems: Problems): Loop {
  return new Loop(sweepName(rule), intervalMs, problems, async () => {
    await drainer.sweep(rule, MARGIN_MS);
    return false;
  });
}
