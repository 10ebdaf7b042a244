import type { Explanation, Standing, Step } from '../../admin/reports/explanation-schema.js';
import { call } from './api.mjs';
import { countdown } from './countdown.mjs';
import { byId, code, html, show, type Child } from './dom.mjs';
import { formatSpan, formatTime, t } from './language.mjs';

const TONES = { pending: 'countdown', paid: 'good', closed: 'warn', cancelled: 'warn' };

let searched = '';

/** Unlike reading the order, this fires nothing, so looking does not change what is seen. */
export function explain(id: string): Promise<Explanation> {
  return call(`explain?${new URLSearchParams({ id }).toString()}`);
}

/** An empty id closes the timeline. */
export async function search(id: string): Promise<void> {
  searched = id;
  if (id === '') byId('timeline').hidden = true;
  await showTimeline();
  byId('timeline').scrollIntoView({ block: 'nearest' });
}

export async function showTimeline(): Promise<void> {
  const id = searched;
  if (id === '') return;
  const [order, content] = await explain(id).then(
    (explanation) => [explanation.order, steps(explanation)] as const,
    (error: unknown) => [null, html('p', { class: 'bad' }, (error as Error).message)] as const,
  );
  if (id !== searched) return;
  const title = html('h2', {}, `${t.timeline} `, code(id), ' ', order && statusTag(order));
  const dismiss = html('button', { class: 'link', 'data-explain': '' }, t.dismiss);
  show('timeline', html('div', { class: 'heading' }, title, dismiss), content);
  byId('timeline').hidden = false;
}

export function statusTag({ status }: NonNullable<Explanation['order']>): HTMLElement {
  return html('span', { class: `tag ${TONES[status]}` }, t.status[status]);
}

export function itemsOf({ items }: NonNullable<Explanation['order']>): HTMLElement {
  return code(items.map(({ sku, quantity }) => `${quantity} × ${sku}`).join(', '));
}

function steps({ order, history, rules }: Explanation): HTMLElement {
  if (history.length + rules.length === 0) return html('p', {}, t.unknownId);
  return html(
    'ol',
    { class: 'steps' },
    order && html('li', {}, html('h3', {}, t.placed, note(formatTime(order.placedAt))), line(itemsOf(order))),
    ...history.map(pastStep),
    // A rule that has fired is in the history above, unless that has been pruned.
    ...rules
      .filter(({ rule, code }) => code !== 'fired' || !history.some((step) => step.rule === rule))
      .map(openStep),
  );
}

function pastStep({
  rule,
  source,
  firedAt,
  latenessMs,
  released,
  unmatched,
  warnings,
  event,
}: Step): HTMLElement {
  const lines = (label: string, releases: Step['released']): Child[] =>
    releases.flatMap(({ to, lines }) =>
      lines.map(({ quantity, ...key }) =>
        line(`${label} `, code(`${quantity ?? 0} × ${Object.values(key).join(' / ')} → ${to}`)),
      ),
    );
  const sourceName = (t.series as Record<string, string>)[source] ?? source;
  return html(
    'li',
    {},
    html('h3', {}, code(rule), note(formatTime(firedAt))),
    latenessMs !== null && line(t.firedBy(sourceName, formatSpan(latenessMs))),
    source === 'scan' && html('p', { class: 'bad' }, t.paidLate),
    ...lines(t.released, released),
    ...lines(t.unmatched, unmatched),
    ...warnings.flatMap(({ kind, lines: concerned }) => {
      if (kind === 'no_stock_row') return [];
      return kind === 'no_lines' ? [line(t.warning[kind])] : lines(t.warning[kind], concerned);
    }),
    event && line(code(event.type), ` ${t.relay[event.relay]}`),
    ...(event?.webhooks ?? []).map(({ name, retryAt, reason }) =>
      line(
        'Webhook ',
        code(name),
        ` ${retryAt ? t.webhookPending : t.webhookFailed} `,
        reason && note(reason),
      ),
    ),
  );
}

function openStep(standing: Standing): HTMLElement {
  const { rule, dueAt, stuck, when, whenHolds, failure } = standing;
  return html(
    'li',
    { class: 'open' },
    html(
      'h3',
      {},
      code(rule),
      dueAt && note(`${t.deadline} ${formatTime(dueAt)}`),
      dueAt && standing.code === 'waiting' && countdown(dueAt),
    ),
    html('p', { class: stuck ? 'bad' : '' }, t.standing(standing)),
    failure &&
      line(code(failure.reason), ' ', failure.retryAt && note(t.nextTry(formatTime(failure.retryAt)))),
    when && line(note(t.whenHolds(whenHolds === true), code(when))),
  );
}

function line(...children: Child[]): HTMLElement {
  return html('p', {}, ...children);
}

function note(...children: Child[]): HTMLElement {
  return html('span', { class: 'note' }, ...children);
}
