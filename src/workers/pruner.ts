import type { Database } from '../database/database';
import { pruneReplicas } from '../database/replicas';
import { pruneBrakeCounts } from '../firing/brake-count';
import { despiteFailedRows } from '../firing/despite-bad-rows';
import { pruneHistory, pruneHolds, pruneMarkers } from '../firing/prune';
import { pruneActs } from '../firing/prune-acts';
import type { Problems } from '../observe/problems';
import { pruneTimers } from '../presets/timers/timers';
import type { Rule } from '../database/rule/rule';
import type { RuleSet } from '../rules/rule-set';
import { Loop } from './loop';

const HOUR_MS = 3_600_000;

export function startPruner(db: Database, rules: RuleSet, retentionMs: number, problems: Problems): Loop {
  const pruneRule = async (rule: Rule): Promise<void> => {
    await pruneBrakeCounts(db, rule);
    if (rule.action.type === 'notify') await pruneMarkers(db, rule, retentionMs);
    await despiteFailedRows(rule, (asked) => pruneHolds(db, asked, retentionMs));
  };
  return new Loop('pruner', Math.min(Math.max(retentionMs / 2, 1000), HOUR_MS), problems, async (signal) => {
    await pruneHistory(db, retentionMs, signal);
    await pruneTimers(db, retentionMs);
    await pruneActs(db, retentionMs);
    await pruneReplicas(db);
    // One rule that cannot read its table must not keep the others from being pruned.
    const errors: unknown[] = [];
    for (const rule of rules.all) await pruneRule(rule).catch((error: unknown) => errors.push(error));
    if (errors.length > 0) throw errors[0];
    return false;
  });
}
