import type { Rule } from '../../database/rule/rule';
import type { Standing } from './explanation-schema';
import type { RowFacts } from './read-row-facts';
import { timestampOf } from './timestamp';
import { LATE_MS } from './verdict';

const MESSAGES: Record<Standing['code'], string> = {
  waiting: 'Its deadline has not come yet.',
  postponed: 'Someone has postponed it.',
  exempt:
    'Someone has exempted it, so the rule leaves it alone. "order-timeout postpone ID --undo" ends that.',
  fired: 'The rule has fired.',
  when_false: 'The row does not meet "when", so the rule leaves it alone.',
  no_deadline: 'The row has no deadline, so it is never due.',
  before_since: 'Its deadline is before "since", so the rule leaves it alone.',
  overdue:
    'It is due and has not fired. If that lasts, the row is locked or no replica gets to it: see "order-timeout status".',
  beyond_look_back:
    'It fell due longer ago than the sweep looks back for a rule without "set". Publish its id to fire it.',
  paused: 'It is due, but firing is paused. End that with "order-timeout resume".',
  locked: 'It is due, but another transaction has locked a row that it needs. It is retried by itself.',
  calling: "It is due, and the shop's own code is being called.",
  still_open:
    'It is due, and the last call left it open. It is called again by itself, or at once by "order-timeout retry rows".',
  asking: 'It is due, and the confirm endpoint is being asked.',
  unconfirmed: 'It is due, but the confirm endpoint has not said "proceed". It is asked again by itself.',
  skipped: 'The confirm endpoint said "skip", which holds until the deadline changes.',
  failed: 'Firing it failed, and is retried with back-off. Mend the cause, then "order-timeout retry rows".',
  unreadable: 'The rule cannot judge the row. "order-timeout doctor" checks the rule.',
};

const STUCK: Standing['code'][] = [
  'beyond_look_back',
  'paused',
  'locked',
  'unconfirmed',
  'still_open',
  'failed',
];

/** A rule with `call` keeps its rows in the same states as one with `confirm`. */
const FOR_CALL: Partial<Record<Standing['code'], Standing['code']>> = {
  asking: 'calling',
  unconfirmed: 'still_open',
};

export function standingOf(rule: Rule, facts: RowFacts, hasFired: boolean): Standing {
  const { dueAtMs, overdueMs, whenHolds, hold, postponedUntilMs } = facts;
  const state = codeOf(facts, hasFired);
  const code = (rule.action.type === 'call' ? FOR_CALL[state] : undefined) ?? state;
  const stillHeld = state === hold?.state || state === 'paused';
  return {
    rule: rule.name,
    code,
    message: MESSAGES[code],
    stuck: STUCK.includes(code) || (['overdue', 'asking'].includes(state) && (overdueMs ?? 0) > LATE_MS),
    dueAt: timestampOf(dueAtMs),
    when: rule.definition.when ?? null,
    whenHolds,
    failure:
      stillHeld && hold?.state !== 'skipped' && hold?.reason
        ? { reason: hold.reason, attempts: hold.attempts, retryAt: timestampOf(hold.untilMs) }
        : null,
    postponement:
      code === 'postponed' || code === 'exempt'
        ? { until: code === 'exempt' ? null : timestampOf(postponedUntilMs), reason: hold?.reason ?? null }
        : null,
  };
}

export function unreadableStanding(rule: string, reason: string): Standing {
  const unknown = { dueAt: null, when: null, whenHolds: null, postponement: null };
  const failure = { reason, attempts: 0, retryAt: null };
  return { rule, code: 'unreadable', message: MESSAGES.unreadable, stuck: true, ...unknown, failure };
}

function codeOf(facts: RowFacts, hasFired: boolean): Standing['code'] {
  const { overdueMs, whenHolds, marked, hold } = facts;
  if (!whenHolds) return hasFired ? 'fired' : 'when_false';
  const isPostponed = hold?.state === 'skipped' && facts.postponedUntilMs !== null;
  if (isPostponed && hold.untilMs === null) return 'exempt';
  if (overdueMs === null) return 'no_deadline';
  if (!facts.eligible) return 'before_since';
  if (marked) return 'fired';
  if (overdueMs < 0) return isPostponed && facts.dueAtMs === facts.postponedUntilMs ? 'postponed' : 'waiting';
  if (hold?.state === 'skipped' && hold.untilMs === null) return 'skipped';
  if (facts.paused) return 'paused';
  if (hold && hold.state !== 'confirmed' && hold.state !== 'skipped') return hold.state;
  return facts.swept ? 'overdue' : 'beyond_look_back';
}
