import type { Explanation, Step, TableEntry } from '../../admin/reports/explanation-schema.js';
import type { RuleStatus } from '../../admin/reports/status-schema.js';
import type { ActEntry } from '../../admin/reports/story-schema.js';
import { actButton } from './act-dialog.mjs';
import { code, group, html, line, note, type Child } from './dom.mjs';
import { formatSpan, formatTime, t } from './language.mjs';
import { itemsOf } from './shop.mjs';

interface Moment {
  at: string;
  title: string;
  lines: Child[];
  byHand?: boolean;
}

/** What has happened to a row, oldest first. */
export function timeline(
  { history, acts }: TableEntry,
  order: Explanation['order'],
  rules: RuleStatus[],
): Child {
  const moments: Moment[] = [
    ...(order ? [{ at: order.placedAt, title: t.placed, lines: [line(itemsOf(order))] }] : []),
    ...acts.map(ofAct),
    ...history.map((step) => ({ at: step.firedAt, title: titleOf(step, rules), lines: effects(step) })),
  ];
  const each = moments
    .sort((a, b) => Date.parse(a.at) - Date.parse(b.at))
    .map(({ at, title, lines, byHand }) =>
      html(
        'li',
        { class: byHand ? 'act' : undefined },
        html('h3', {}, title, note(formatTime(at))),
        ...lines,
      ),
    );
  return each.length > 0 && html('ol', { class: 'steps' }, ...each);
}

function ofAct(act: ActEntry): Moment {
  const { at, reason, until } = act;
  const title = t.actDone(act);
  const lines = [
    until && line(t.newDeadline, t.colon, formatTime(until)),
    reason && line(html('q', {}, reason)),
  ];
  return { at, title, lines, byHand: true };
}

function titleOf({ rule, source, event }: Step, rules: RuleStatus[]): string {
  if (source === 'scan') return t.steps.paidLate;
  if (rule === 'shop.pay') return event?.type === 'order.paid' ? t.steps.paid : t.steps.refund;
  if (rule === 'shop.cancel') return t.steps.cancelled;
  if (rule === 'shop.remind') return t.steps.reminded;
  return rules.some((status) => status.rule === rule && status.closes) ? t.steps.closed : t.steps.ran(rule);
}

function effects({ released, unmatched, warnings, event }: Step): Child[] {
  const stock = (label: string, releases: Step['released']): Child[] =>
    releases.flatMap(({ to, lines }) =>
      lines.map(({ quantity, ...key }) =>
        line(label, t.colon, code(`${quantity ?? 0} × ${Object.values(key).join(' / ')}`), ' ', note(to)),
      ),
    );
  return [
    ...stock(t.released, released),
    ...stock(t.unmatched, unmatched),
    ...warnings.flatMap(({ kind, lines }) => {
      if (kind === 'no_stock_row') return [];
      return kind === 'no_lines' ? [line(t.warning[kind])] : stock(t.warning[kind], lines);
    }),
    ...(event?.webhooks ?? []).map(({ name, retryAt, reason }) =>
      group(
        html('span', { class: retryAt ? 'warn' : 'bad' }, (retryAt ? t.notToldYet : t.notTold)(name)),
        reason && note(code(t.reason(reason))),
        reason && actButton({ kind: 'retryWebhook', id: name }),
      ),
    ),
  ];
}

/** The engine's side of the story, folded away from those who talk to buyers. */
export function technicalDetails({ rules, history }: TableEntry): Child {
  const sources: Record<string, string | undefined> = t.series;
  return html(
    'details',
    { class: 'technical' },
    html('summary', {}, t.technical),
    ...rules.map(
      ({ rule, when, whenHolds }) =>
        when && line(note(code(rule), t.colon, t.whenHolds(whenHolds === true), code(when))),
    ),
    ...history.map(({ rule, source, latenessMs, event }) =>
      line(
        note(
          code(rule),
          t.colon,
          latenessMs !== null &&
            latenessMs >= 0 &&
            t.firedBy(sources[source] ?? source, formatSpan(latenessMs)),
          event && ` ${t.relay(event.type)[event.relay]}`,
        ),
      ),
    ),
  );
}
