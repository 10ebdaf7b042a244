import type { ListedRow } from '../../admin/reports/list-schema.js';
import type { RuleStatus } from '../../admin/reports/status-schema.js';
import { actButton } from './act-dialog.mjs';
import type { Act } from './acts.mjs';
import { countdown, msSince } from './countdown.mjs';
import { code, group, html, line, note, table, tag, values, type Child } from './dom.mjs';
import { formatSpan, formatTime, shortTime, t } from './language.mjs';
import type { List } from './lists.mjs';
import { idLink } from './route.mjs';

type Column = [name: string, cell: (row: ListedRow) => Child];

const ACTS: Record<List, Act['kind'][]> = {
  due: ['postpone', 'fire'],
  closed: [],
  stuck: ['retry', 'postpone'],
  postponed: ['unpostpone'],
  late: [],
};

export function rowTable(list: List, rows: ListedRow[], { rule, closes }: RuleStatus): Child {
  const buttons = ({ id, cause }: ListedRow) =>
    ACTS[list]
      .filter((kind) => kind !== 'retry' || cause)
      .map((kind) => actButton({ kind, rule, id, closes }));
  const columns: Column[] = [[closes ? t.order : t.row, ({ id }) => idLink(id)], ...columnsOf(list, closes)];
  if (rows.some(({ data }) => values(data))) columns.push([t.details, ({ data }) => values(data)]);
  columns.push(['', (row) => group(...buttons(row))]);
  return table(
    columns.map(([name]) => name),
    rows.map((row) => ({
      key: `${row.id} ${row.firedAt ?? ''}`,
      cells: columns.map(([, cell]) => cell(row)),
    })),
  );
}

function columnsOf(list: List, closes: boolean): Column[] {
  const deadline: Column = [
    t.deadline,
    ({ dueAt, state }) => dueAt && state !== 'skipped' && shortTime(dueAt),
  ];
  const fired: Column = [t.firedAt(closes), ({ firedAt }) => firedAt && shortTime(firedAt)];
  const left: Column = [t.timeLeft, timeLeft];
  const columns: Record<List, Column[]> = {
    due: [left, deadline],
    closed: [fired, deadline],
    stuck: [[t.whyStuck, whyStuck], deadline],
    postponed: [left, deadline, [t.why, ({ reason }) => reason]],
    late: [fired, [t.noticedAt, ({ noticedAt }) => noticedAt && shortTime(noticedAt)]],
  };
  return columns[list];
}

function timeLeft({ state, dueAt, postponed }: ListedRow): Child {
  if (state === 'skipped') return tag('plain', postponed ? t.stories.exempt : t.skipped);
  if (!dueAt) return null;
  if (state === 'waiting') return group(countdown(dueAt), postponed && tag('info', t.stories.postponed));
  const overdue = t.overdueBy(formatSpan(Math.max(msSince(dueAt), 1000), 'long'));
  return group(
    tag(state === 'failed' ? 'bad' : 'warn', overdue),
    state === 'paused' && note(t.ruleStates.paused),
  );
}

function whyStuck({ state, cause, reason, attempts, retryAt }: ListedRow): Child {
  return html(
    'div',
    {},
    line(t.standings[cause ?? (state === 'paused' ? state : 'overdue')]),
    ...failureLines(reason, attempts, retryAt),
  );
}

export function failureLines(reason: string | null, attempts: number, retryAt: string | null): Child[] {
  return [
    reason && line(note(code(t.reason(reason)))),
    attempts > 0 && line(note(t.tried(attempts), ' ', retryAt && t.nextTry(formatTime(retryAt)))),
  ];
}
