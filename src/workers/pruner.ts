import type { Database } from '../database/database';
import type { Problems } from '../observe/problems';
import { pruneHistory, pruneHolds, pruneMarkers } from '../firing/prune';
import type { RuleSet } from '../rules/rule-set';
import { pruneTimers } from '../presets/timers/timers';
import { Loop } from './loop';

const HOUR_MS = 3_600_000;

export function startPruner(db: Database, rules: RuleSet, retentionMs: number, problems: Problems): Loop {
  return new Loop('pruner', Math.min(Math.max(retentionMs / 2, 1000), HOUR_MS), problems, async (signal) => {
    await pruneHistory(db, retentionMs, signal);
    await pruneTimers(db, retentionMs);
    for (const rule of rules.all) {
      if (!rule.set) await pruneMarkers(db, rule, retentionMs);
      await pruneHolds(db, rule, retentionMs);
    }
    return false;
  });
}
