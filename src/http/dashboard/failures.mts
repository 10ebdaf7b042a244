import type { ParkedList } from '../../admin/reports/parked-schema.js';
import type { ReplicaStatus } from '../../admin/reports/status-schema.js';
import { call } from './api.mjs';
import { code, details, html, idLink, show, table, type Child } from './dom.mjs';
import { formatCount, t } from './language.mjs';

const SHOWN_LENGTH = 300;

export function showFailures({ rules, broker, events, webhooks, parked, countLimit }: ReplicaStatus): void {
  const count = (value: number | null, tone = ''): Child =>
    html('span', { class: value ? tone : 'note' }, formatCount(value), value === countLimit && '+');
  show(
    'rules',
    table(
      [t.rule, t.overdue, t.held.failed, t.held.blocked, t.held.skipped],
      rules.map(({ rule, overdue, failed, blocked, skipped }) => [
        code(rule),
        count(overdue),
        count(failed, 'bad'),
        count(blocked, 'warn'),
        count(skipped),
      ]),
    ),
    table(
      [t.row, t.rule, t.state, t.attempts, t.reason],
      rules.flatMap(({ rule, held }) =>
        held.map(({ id, state, attempts, reason }) => [
          idLink(id),
          code(rule),
          html('span', { class: `tag ${state === 'failed' ? 'bad' : 'warn'}` }, t.held[state]),
          formatCount(attempts),
          reason,
        ]),
      ),
    ),
    table(
      [t.eventsFor, t.pending, t.held.failed, t.unrouted, t.reason],
      [
        ...(broker.off && events.pending + events.unrouted === 0
          ? []
          : [['RabbitMQ', count(events.pending), count(null), count(events.unrouted), null]]),
        ...webhooks.map(({ name, pending, failed, reason }) => [
          code(name),
          count(pending),
          count(failed, 'bad'),
          count(null),
          reason,
        ]),
      ],
    ),
  );
  // A list that is being read holds its messages, which then do not count.
  details('parked').hidden = !details('parked').open && !parked.inQueue && !parked.inPostgres;
}

/** On request only, because each look takes the messages out of their queue and puts them back. */
export async function showParked(): Promise<void> {
  if (!details('parked').open) return;
  try {
    const { total, messages } = await call<ParkedList>('parked');
    const rows = messages.map(({ encoding, body, reason }) => {
      const text = encoding === 'base64' ? `base64:${body}` : body;
      return [code(text.length > SHOWN_LENGTH ? `${text.slice(0, SHOWN_LENGTH)}…` : text), reason];
    });
    show(
      'parked-list',
      table([t.body, t.reason], rows),
      html('p', { class: 'note' }, t.firstOf(rows.length, formatCount(total))),
    );
  } catch (error) {
    show('parked-list', html('p', { class: 'bad' }, (error as Error).message));
  }
}
