import type { ParkedList } from '../../admin/reports/parked-schema.js';
import type { ReplicaStatus } from '../../admin/reports/status-schema.js';
import { actButton } from './act-dialog.mjs';
import { get } from './api.mjs';
import { card, code, group, heading, html, line, note, table, type Child, type Row } from './dom.mjs';
import { formatBounded, formatCount, t } from './language.mjs';
import { refusal } from './refusal.mjs';
import type { LoadView } from './view.mjs';

const SHOWN_LENGTH = 300;

/** Each look takes the messages out of their queue and puts them back, so it is kept until their number changes. */
let kept: ParkedList | undefined;

export function forgetParked(): void {
  kept = undefined;
}

export const loadMessages: LoadView = async (_query, { parked: { inQueue, inPostgres } }, signal) => {
  const parked =
    kept?.total === (inQueue ?? 0) + inPostgres
      ? kept
      : await get<ParkedList>('parked', {}, signal).catch((error: unknown) => error as Error);
  kept = parked instanceof Error ? undefined : parked;
  return ({ status }) => [parkedCard(parked), eventsCard(status)];
};

function parkedCard(parked: ParkedList | Error): Child {
  const title = html('h2', {}, t.parkedMessages);
  if (parked instanceof Error) return card('parked', title, refusal(parked));
  const { total, messages } = parked;
  const count = formatCount(total);
  const buttons =
    total > 0 ? [actButton({ kind: 'replay', count }), actButton({ kind: 'discard', count })] : [];
  return card(
    'parked',
    heading(title, ...buttons),
    line(note(t.parkedAre)),
    table([t.body, t.why, ''], messages.map(parkedRow)) ?? html('p', { class: 'empty' }, t.noneParked),
    total > 0 && line(note(t.showing(`1–${messages.length}`, count))),
  );
}

function parkedRow({ id, encoding, body, reason }: ParkedList['messages'][number]): Row {
  const text = encoding === 'base64' ? `base64:${body}` : body;
  return {
    key: id,
    cells: [
      code(text.length > SHOWN_LENGTH ? `${text.slice(0, SHOWN_LENGTH)}…` : text),
      t.reason(reason),
      group(actButton({ kind: 'replay', id }), actButton({ kind: 'discard', id })),
    ],
  };
}

function eventsCard({ broker, events, webhooks, countLimit }: ReplicaStatus): Child {
  const count = (value: number, tone = ''): Child =>
    html('span', { class: value ? tone : 'plain' }, formatBounded(value, countLimit));
  const rows: Row[] = webhooks.map(({ name, pending, failed, reason, configured }) => ({
    key: `webhook ${name}`,
    cells: [
      html('b', {}, name),
      count(pending),
      count(failed, 'bad'),
      reason && t.reason(reason),
      configured && (failed > 0 || reason) && group(actButton({ kind: 'retryWebhook', id: name })),
    ],
  }));
  const { pending, unrouted } = events;
  const retry = unrouted > 0 && !broker.off && group(actButton({ kind: 'retryEvents' }));
  const cells = [
    html('b', {}, 'RabbitMQ'),
    count(pending),
    count(unrouted),
    unrouted > 0 && t.unrouted,
    retry,
  ];
  if (!broker.off || pending + unrouted > 0) rows.push({ key: 'broker', cells });
  return (
    rows.length > 0 &&
    card(
      'events',
      html('h2', {}, t.events),
      line(note(t.eventsAre)),
      table([t.sentTo, t.pending, t.undelivered, t.why, ''], rows),
    )
  );
}
