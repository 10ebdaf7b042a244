import type { ReplicaStatus, RuleStatus, StatusProblem } from '../../admin/reports/status-schema.js';
import { actButton } from './act-dialog.mjs';
import { charts } from './charts.mjs';
import type { Reading } from './connection.mjs';
import { card, code, group, heading, html, line, note, prose, table, type Child, type Row } from './dom.mjs';
import { flow } from './flow.mjs';
import { formatBounded, formatCount, shortTime, t } from './language.mjs';
import { idLink, link, urlOf } from './route.mjs';
import { pauseButton, pauseNote, ruleTag } from './rule-state.mjs';

/** Where the rows or messages that a problem is about can be seen. */
const SEEN_IN: Partial<Record<StatusProblem['code'], 'stuck' | 'due' | 'late' | 'messages'>> = {
  overdue: 'stuck',
  rows_failed: 'stuck',
  rows_blocked: 'stuck',
  braked: 'due',
  rule_paused: 'due',
  late_payment: 'late',
  parked: 'messages',
  events_stuck: 'messages',
  webhook_failing: 'messages',
  webhook_failed: 'messages',
  webhook_removed: 'messages',
};

/** The headline and its advice say all that these would. */
const SAID_BY: Partial<Record<StatusProblem['code'], ReplicaStatus['verdict']['code'][]>> = {
  broker_unreachable: ['broker_down', 'sweep_only'],
  no_consumer: ['broker_down', 'sweep_only'],
  database_read_only: ['database_read_only'],
  paused: ['paused'],
};

export function overview({ status, fresh }: Reading): Child[] {
  const { rules, pausedSince, lastHour } = status;
  const head = [t.rule, t.state, t.lastHour, t.overdue, t.stuck, ''];
  return [
    fresh && problems(status),
    card(
      'rules',
      heading(html('h2', {}, t.rules), actButton({ kind: pausedSince ? 'resume' : 'pause' })),
      table(
        head,
        rules.map((rule) => ruleRow(rule, status, fresh)),
      ),
    ),
    charts(lastHour),
    card('flow', html('h2', {}, t.flow), flow(status)),
    latestActs(status),
  ];
}

function problems({ problems: found, degraded, verdict }: ReplicaStatus): Child {
  const entries = [
    ...found
      .filter((problem) => !SAID_BY[problem.code]?.includes(verdict.code))
      .map((problem) => entry(problem.subject, t.problem(problem), problem.detail, linkTo(problem))),
    ...degraded.map(({ part, reason }) => entry(part, t.degraded, reason)),
  ];
  return (
    entries.length > 0 &&
    card('problems', html('h2', {}, t.needsAttention), html('ul', { class: 'problems' }, ...entries))
  );
}

function latestActs({ acts }: ReplicaStatus): Child {
  const rows = acts.map((act) => ({
    key: `${act.at} ${act.id ?? ''}`,
    cells: [
      shortTime(act.at),
      t.actDone(act),
      html('span', {}, act.rule, ' ', act.id !== null && idLink(act.id)),
      act.via === 'brake' ? t.ruleStates.braked : act.reason,
    ],
  }));
  return (
    rows.length > 0 &&
    card('acts', html('h2', {}, t.latestActs), table([t.time, t.action, t.rule, t.why], rows))
  );
}

function entry(subject: string | null, message: string, detail: string | null, more?: Child): HTMLElement {
  return html(
    'li',
    { 'data-key': `${subject ?? ''} ${message}` },
    heading(line(subject && html('b', {}, subject, t.colon), ...prose(message)), more),
    detail && line(note(code(t.reason(detail)))),
  );
}

function linkTo({ code: kind, subject }: StatusProblem): Child {
  const list = SEEN_IN[kind];
  if (!list) return null;
  return link(list === 'messages' ? urlOf(list) : urlOf('lists', { rule: subject ?? '', list }), t.seeThem);
}

function ruleRow(status: RuleStatus, all: ReplicaStatus, fresh: boolean): Row {
  const { rule, table: tableName, error, overdue, failed, blocked } = status;
  const fired = all.lastHour.totals.reduce((sum, total) => sum + (total.rule === rule ? total.count : 0), 0);
  const count = (value: number | null, list: string): Child =>
    value
      ? link(urlOf('lists', { rule, list }), formatBounded(value, all.countLimit))
      : formatCount(error === null ? value : null);
  return {
    key: rule,
    cells: [
      html('div', {}, link(urlOf('lists', { rule }), html('b', {}, rule)), line(note(tableName))),
      html('div', {}, ruleTag(status, all, fresh), pauseNote(status, all)),
      (all.lastHour.estimated && fired > 0 ? '≈ ' : '') + formatCount(fired),
      count(overdue, 'due'),
      count(failed + blocked, 'stuck'),
      group(pauseButton(status, all)),
    ],
  };
}
