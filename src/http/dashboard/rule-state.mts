import type { ReplicaStatus, RuleStatus } from '../../admin/reports/status-schema.js';
import { actButton } from './act-dialog.mjs';
import { html, line, note, tag, type Child } from './dom.mjs';
import { formatBounded, formatCount, formatSpan, formatTime, t } from './language.mjs';

const NOTHING_FIRES = ['database_read_only', 'no_replica', 'broker_down'];

export function ruleTag(rule: RuleStatus, { verdict, pausedSince }: ReplicaStatus, fresh: boolean): Child {
  const words = t.ruleStates;
  if (!fresh) return tag('plain', words.unknown);
  if (rule.error !== null) return tag('bad', words.unreadable);
  if (rule.pause?.byBrake) return tag('bad', words.braked);
  if (rule.pause || pausedSince) return tag('warn', words.paused);
  if (NOTHING_FIRES.includes(verdict.code)) return tag('bad', words.stopped);
  if (rule.failed + rule.blocked > 0) return tag(rule.level === 'bad' ? 'bad' : 'warn', words.stuck);
  return tag(rule.level, { good: words.onTime, warn: words.attention, bad: words.late }[rule.level]);
}

export function pauseNote({ pause, brake }: RuleStatus, { pausedSince }: ReplicaStatus): Child {
  const since = pause?.since ?? pausedSince;
  const limit = brake && t.brakeLimit(formatCount(brake.over), formatSpan(brake.perMs, 'long'));
  const reason = pause?.reason && !pause.byBrake ? html('q', {}, pause.reason) : limit;
  return line(note(since && `${t.since(formatTime(since))} `, reason));
}

export function pauseButton({ rule, closes, pause, overdue }: RuleStatus, all: ReplicaStatus): Child {
  const count = overdue ? formatBounded(overdue, all.countLimit) : undefined;
  // While everything is paused, a rule's own button would seem to do nothing.
  return !all.pausedSince && actButton({ kind: pause ? 'resume' : 'pause', rule, closes, count });
}
