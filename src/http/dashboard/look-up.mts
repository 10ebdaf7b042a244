import type { Explanation, Standing, TableEntry } from '../../admin/reports/explanation-schema.js';
import type { RuleStatus } from '../../admin/reports/status-schema.js';
import type { Story } from '../../admin/reports/story-schema.js';
import { actButton } from './act-dialog.mjs';
import type { Act } from './acts.mjs';
import { get } from './api.mjs';
import { countdown, setClock } from './countdown.mjs';
import { card, code, group, heading, html, line, note, tag, values, type Child, type Tone } from './dom.mjs';
import { formatTime, t } from './language.mjs';
import { failureLines } from './list-rows.mjs';
import { technicalDetails, timeline } from './timeline.mjs';
import type { LoadView } from './view.mjs';

const TONES: Record<Story['code'], Tone> = {
  waiting: 'info',
  postponed: 'info',
  exempt: 'info',
  paused: 'warn',
  overdue: 'warn',
  paid: 'good',
  cancelled: 'plain',
  closed: 'plain',
  closed_early: 'plain',
  paid_after_close: 'bad',
  left_alone: 'plain',
  no_deadline: 'plain',
  unreadable: 'bad',
};

const OPEN: Act['kind'][] = ['postpone', 'exempt', 'fire'];
const HELD: Act['kind'][] = ['retry', 'postpone', 'exempt'];

/** What can be done about a row that a rule has yet to deal with. */
const ACTS: Partial<Record<Standing['code'], Act['kind'][]>> = {
  waiting: OPEN,
  postponed: ['postpone', 'unpostpone', 'exempt', 'fire'],
  exempt: ['unpostpone', 'fire'],
  overdue: OPEN,
  beyond_look_back: OPEN,
  paused: ['postpone', 'exempt'],
  calling: [],
  asking: ['postpone', 'exempt'],
  locked: HELD,
  still_open: HELD,
  unconfirmed: HELD,
  failed: HELD,
  skipped: ['retry'],
  unreadable: [],
};

/** Unlike reading the order, this fires nothing, so looking does not change what is seen. */
export const loadLookUp: LoadView = async (query, _status, signal) => {
  const explanation = await get<Explanation>('explain', { id: query.get('id') ?? '' }, signal);
  const { id, tables, serverTime } = explanation;
  setClock(serverTime);
  return ({ status }) => {
    if (tables.length === 0) return [card('unknown', html('h2', {}, code(id)), line(t.unknownId))];
    return [
      tables.length > 1 && line(t.inTables(tables.length)),
      ...tables.map((entry) => tableCard(entry, explanation, status.rules)),
    ];
  };
};

function tableCard(entry: TableEntry, { id, order }: Explanation, rules: RuleStatus[]): Child {
  const { table, story, data } = entry;
  const deciding = entry.rules.find(({ rule }) => rule === story.rule);
  const others = entry.rules.filter((standing) => standing !== deciding && ACTS[standing.code]);
  const buttons = ({ rule, code: kind }: Standing): Child => {
    const closes = rules.some((status) => status.rule === rule && status.closes);
    return group(...(ACTS[kind] ?? []).map((act) => actButton({ kind: act, rule, id, closes })));
  };
  const isAhead = story.code === 'waiting' || story.code === 'postponed';
  return card(
    `${table ?? ''} ${id}`,
    heading(
      html('h2', { class: 'title' }, note(table ?? t.pastRules), ' ', code(id)),
      isAhead && story.dueAt && countdown(story.dueAt),
      tag(TONES[story.code], story.unpaid ? t.stories[story.code] : t.otherStories[story.code]),
    ),
    html(
      'div',
      { class: 'summary' },
      html('p', { class: 'says' }, sentence(story)),
      ...(deciding ? [...trouble(deciding), buttons(deciding)] : []),
    ),
    values({ ...entry.values, ...data }),
    timeline(entry, entry.rules.some(({ rule }) => rule === 'shop.close') ? order : null, rules),
    ...others.map((standing) => otherRule(standing, buttons(standing))),
    technicalDetails(entry),
  );
}

function sentence({ code: kind, unpaid, dueAt, firedAt, paidAt, because, rule }: Story): string {
  const at = (time: string | null): string => (time === null ? '' : formatTime(time));
  const facts = {
    due: at(dueAt),
    fired: at(firedAt),
    paid: at(paidAt),
    rule: rule ?? '',
    because: Object.entries(because),
  };
  return (unpaid ? t.orderSentences : t.otherSentences)(facts)[kind];
}

function trouble({ code: kind, stuck, failure, postponement }: Standing): Child[] {
  return [
    (stuck || kind === 'skipped') && kind !== 'paused' && html('p', { class: 'bad' }, t.standings[kind]),
    ...(failure ? failureLines(failure.reason, failure.attempts, failure.retryAt) : []),
    postponement?.reason && line(note(t.why, t.colon), html('q', {}, postponement.reason)),
  ];
}

function otherRule(standing: Standing, buttons: Child): Child {
  const { rule, code: kind, stuck, dueAt } = standing;
  const state = [!stuck && `${t.standings[kind]} `, dueAt && note(t.deadline, t.colon, formatTime(dueAt))];
  return html(
    'div',
    { class: 'summary', 'data-key': rule },
    line(html('b', {}, rule, t.colon), ...state),
    ...trouble(standing),
    buttons,
  );
}
