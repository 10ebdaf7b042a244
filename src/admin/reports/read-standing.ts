import type { Database } from '../../database/database';
import type { HoldState } from '../../database/generated/enums';
import {
  eligible,
  holdOf,
  named,
  paused,
  unindexed,
  unmarked,
  withinLookBack,
} from '../../database/rule/conditions';
import type { Rule } from '../../database/rule/rule';
import { despiteFailedRows } from '../../firing/despite-bad-rows';
import type { Standing } from './explanation-schema';
import { LATE_MS } from './find-problems';
import { queryRule } from './installation';
import { timestampOf } from './timestamp';

const MESSAGES: Record<Standing['code'], string> = {
  waiting: 'Its deadline has not come yet.',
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

export interface RowFacts {
  /** As history spells it. */
  id: string;
  dueAtMs: number | null;
  overdueMs: number | null;
  whenHolds: boolean;
  eligible: boolean;
  marked: boolean;
  swept: boolean;
  paused: boolean;
  hold: { state: HoldState; reason: string | null; attempts: number; untilMs: number | null } | null;
}

/** Unlike `readRowStates`, it tells apart the reasons for being ineligible, and changes nothing. */
export async function readRowFacts(
  db: Database,
  rule: Rule,
  normalizedId: string,
): Promise<RowFacts | undefined> {
  const [row] = await despiteFailedRows(rule, (asked) => selectFacts(db, asked, normalizedId));
  if (!row) return undefined;
  const { id, dueAtMs, overdueMs, state, reason, attempts, untilMs } = row;
  return {
    id,
    dueAtMs,
    overdueMs,
    whenHolds: Boolean(row.whenHolds),
    eligible: Boolean(row.eligible),
    marked: Boolean(row.marked),
    swept: Boolean(row.swept),
    paused: Boolean(row.paused),
    hold: state === null ? null : { state, reason, attempts, untilMs },
  };
}

/** MySQL gives a truth value as a number. */
type FactsRow = Pick<RowFacts, 'id' | 'dueAtMs' | 'overdueMs'> &
  Record<'whenHolds' | 'eligible' | 'marked' | 'swept' | 'paused', unknown> &
  Omit<NonNullable<RowFacts['hold']>, 'state'> & { state: HoldState | null };

function selectFacts(db: Database, rule: Rule, normalizedId: string): Promise<FactsRow[]> {
  const {
    id,
    deadline,
    dialect: { text, number, epochMs, now },
  } = rule;
  return queryRule<FactsRow>(
    db,
    rule,
    `SELECT ${id.textSql} AS id, ${deadline.dueMs} AS "dueAtMs", ${epochMs(now)} - ${deadline.dueMs} AS "overdueMs",
            ${unindexed(rule.when)} AS "whenHolds", ${unindexed(eligible(rule))} AS eligible,
            NOT ${unmarked(rule)} AS marked, ${unindexed(withinLookBack(rule, true))} AS swept, ${paused(rule)} AS paused,
            ${holdOf(rule, text('ot_hold.state'))} AS state, ${holdOf(rule, 'ot_hold.reason')} AS reason,
            ${holdOf(rule, number('ot_hold.attempts'))} AS attempts, ${holdOf(rule, epochMs('ot_hold.until'))} AS "untilMs"
     FROM ${id.from} WHERE ${named(rule)} LIMIT 1`,
    id.list([normalizedId]),
  );
}

export function standingOf(rule: Rule, facts: RowFacts, hasFired: boolean): Standing {
  const { dueAtMs, overdueMs, whenHolds, hold } = facts;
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
      stillHeld && code !== 'skipped' && hold?.reason
        ? { reason: hold.reason, attempts: hold.attempts, retryAt: timestampOf(hold.untilMs) }
        : null,
  };
}

export function unreadableStanding(rule: string, reason: string): Standing {
  const unknown = { dueAt: null, when: null, whenHolds: null };
  const failure = { reason, attempts: 0, retryAt: null };
  return { rule, code: 'unreadable', message: MESSAGES.unreadable, stuck: true, ...unknown, failure };
}

function codeOf(facts: RowFacts, hasFired: boolean): Standing['code'] {
  const { overdueMs, whenHolds, marked, hold } = facts;
  if (!whenHolds) return hasFired ? 'fired' : 'when_false';
  if (overdueMs === null) return 'no_deadline';
  if (!facts.eligible) return 'before_since';
  if (marked) return 'fired';
  if (overdueMs < 0) return 'waiting';
  if (hold?.state === 'skipped' && hold.untilMs === null) return 'skipped';
  if (facts.paused) return 'paused';
  if (hold && hold.state !== 'confirmed' && hold.state !== 'skipped') return hold.state;
  return facts.swept ? 'overdue' : 'beyond_look_back';
}
