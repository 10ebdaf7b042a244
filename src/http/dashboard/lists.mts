import type { RowList } from '../../admin/reports/list-schema.js';
import type { ReplicaStatus, RuleStatus } from '../../admin/reports/status-schema.js';
import { actButton } from './act-dialog.mjs';
import { get } from './api.mjs';
import { setClock } from './countdown.mjs';
import { card, group, heading, html, note, tag, type Child } from './dom.mjs';
import { formatBounded, formatCount, formatSpan, t } from './language.mjs';
import { rowTable } from './list-rows.mjs';
import { refusal } from './refusal.mjs';
import { choice, link, urlOf } from './route.mjs';
import { pauseButton, pauseNote, ruleTag } from './rule-state.mjs';
import type { LoadView } from './view.mjs';

const PAGE_SIZE = 25;
const LISTS = ['due', 'closed', 'stuck', 'postponed', 'late'] as const;
const WINDOWS_MS = { '10m': 600_000, '1h': 3_600_000, '1d': 86_400_000 };

export type List = (typeof LISTS)[number];

/** What the URL says. `seen` counts the rows on the pages before. */
type Place = Record<'rule' | 'within' | 'cursor', string> & { list: List; seen: number };

export const loadLists: LoadView = async (query, { rules }, signal) => {
  const within = query.get('within') ?? '';
  const place: Place = {
    rule: query.get('rule') ?? (rules.find(({ closes }) => closes) ?? rules[0])?.rule ?? '',
    list: LISTS.find((list) => list === query.get('list')) ?? 'due',
    within: Object.hasOwn(WINDOWS_MS, within) ? within : '1h',
    cursor: query.get('cursor') ?? '',
    seen: Number(query.get('seen')) || 0,
  };
  // The other rules and lists stay within reach when this one cannot be read.
  const page = await readPage(place, signal).catch((error: unknown) => error as Error);
  return ({ status, fresh }) => {
    const rule = status.rules.find(({ rule: name }) => name === place.rule);
    const choices = status.rules.map(({ rule: name }) =>
      choice(urlOf('lists', { rule: name, list: place.list }), name === place.rule, name),
    );
    return [
      card(
        'lists',
        heading(
          html('nav', { class: 'choices', 'aria-label': t.rules }, note(t.rule), ...choices),
          rule && ruleTag(rule, status, fresh),
          rule && pauseButton(rule, status),
        ),
        rule && pauseNote(rule, status),
        rule && tabs(place, rule, status),
        rule && tools(place, rule),
        ...(page instanceof Error ? [refusal(page)] : rule ? rows(place, page, rule, status) : []),
      ),
    ];
  };
};

async function readPage({ rule, list, within, cursor }: Place, signal: AbortSignal): Promise<RowList> {
  const filters: Record<List, Record<string, string>> = {
    due: { dueWithin: within },
    closed: { firedWithin: within },
    stuck: { state: 'stuck' },
    postponed: { state: 'postponed' },
    late: { state: 'paid_after_close' },
  };
  const query = { ...filters[list], limit: String(PAGE_SIZE), ...(cursor && { cursor }) };
  const page = await get<RowList>(`rules/${encodeURIComponent(rule)}`, query, signal);
  setClock(page.serverTime);
  return page;
}

function totalOf(list: List, { rule, failed, blocked, overdue }: RuleStatus, all: ReplicaStatus): number {
  if (list === 'late') return all.latePayments.find((late) => late.rule === rule)?.count ?? 0;
  return list === 'stuck' && failed + blocked > 0 ? Math.max(failed + blocked, overdue ?? 0) : 0;
}

function tabs({ list: chosen }: Place, status: RuleStatus, all: ReplicaStatus): Child {
  const { rule, closes, watchesLatePayment } = status;
  const each = LISTS.filter((list) => list !== 'late' || closes || watchesLatePayment).map((list) => {
    const total = totalOf(list, status, all);
    const count = total > 0 && tag('warn', formatBounded(total, all.countLimit));
    return choice(
      urlOf('lists', { rule, list }),
      list === chosen,
      t.lists(closes)[list],
      count && ' ',
      count,
    );
  });
  return html('nav', { class: 'tabs', 'aria-label': t.views.lists }, ...each);
}

function tools({ rule, list, within }: Place, { failed, blocked }: RuleStatus): Child {
  if (list === 'stuck') return failed + blocked > 0 && group(actButton({ kind: 'retry', rule }));
  if (list !== 'due' && list !== 'closed') return null;
  const windows = Object.entries(WINDOWS_MS).map(([name, ms]) =>
    choice(urlOf('lists', { rule, list, within: name }), name === within, formatSpan(ms, 'long')),
  );
  return html('div', { class: 'choices' }, note(list === 'due' ? t.inTheNext : t.inTheLast), ...windows);
}

function rows(place: Place, page: RowList, status: RuleStatus, all: ReplicaStatus): Child[] {
  const { rule, list, within, cursor, seen } = place;
  const last = seen + page.rows.length;
  const total = page.next === null ? last : totalOf(list, status, all);
  const range = `${formatCount(seen + 1)}–${formatCount(last)}`;
  const unwatched = list === 'late' && !status.watchesLatePayment;
  const nothing = unwatched ? t.notWatched : page.next === null && !cursor ? t.emptyList[list] : t.emptyPage;
  return [
    rowTable(list, page.rows, status) ?? html('p', { class: 'empty' }, nothing),
    heading(
      note(last > seen && t.showing(range, total >= last ? formatBounded(total, all.countLimit) : undefined)),
      cursor && link(urlOf('lists', { rule, list, within }), t.firstPage),
      page.next &&
        link(urlOf('lists', { rule, list, within, cursor: page.next, seen: String(last) }), t.nextPage),
    ),
  ];
}
