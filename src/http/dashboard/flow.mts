import type { ReplicaStatus } from '../../admin/reports/status-schema.js';
import { html, type Child } from './dom.mjs';
import { formatCount, t } from './language.mjs';

/** Waiting per timeout → close → closed, paid, parked. */
export function flow(status: ReplicaStatus): Child {
  const { broker, parked, lastHour, queuesUrl } = status;
  const period = note(lastHour.estimated ? `${t.lastHour} (${t.estimated})` : t.lastHour);
  const arrow = html('div', { class: 'arrow note' }, t.judged);
  if (broker.off) {
    const fired = html('div', { class: 'stage outcomes' }, period, ...outcomes(status));
    return html(
      'div',
      { id: 'flow', class: 'short' },
      html('div', { class: 'stage' }, note(t.brokerOff)),
      arrow,
      fired,
    );
  }
  const queueNode = (name: string, kind: string, ...children: Child[]): HTMLElement => {
    const link = queuesUrl && { href: queuesUrl + name, target: '_blank', rel: 'noreferrer' };
    return html(link ? 'a' : 'div', { class: `node ${kind}`, title: name, ...(link || {}) }, ...children);
  };
  const waits = broker.queues.filter(({ timeout }) => timeout !== null);
  const waiting =
    broker.error === null ? waits.reduce((sum, { messages }) => sum + (messages ?? 0), 0) : null;
  // How the names begin depends on the namespace.
  const [close, parkedQueue] = ['.close', '.parked'].map((end) =>
    broker.queues.find(({ name }) => name.endsWith(end)),
  );
  const parkedNow = parked.inQueue === null ? null : parked.inQueue + parked.inPostgres;
  return html(
    'div',
    { id: 'flow' },
    html(
      'div',
      { class: 'stage' },
      note(t.waiting(formatCount(waiting))),
      html(
        'div',
        { class: 'waits' },
        ...waits.map(({ name, timeout, messages }) =>
          queueNode(name, messages ? 'busy' : '', timeout, count(messages)),
        ),
      ),
      queuesUrl === null && note(t.noLinks),
    ),
    html('div', { class: 'arrow note' }, t.expires),
    queueNode(
      close?.name ?? '',
      'close',
      t.closeQueue,
      count(close?.messages ?? null),
      close && note(t.consumers(close.consumers ?? 0)),
    ),
    arrow,
    html(
      'div',
      { class: 'stage outcomes' },
      period,
      ...outcomes(status),
      queueNode(parkedQueue?.name ?? '', parkedNow ? 'warn' : '', t.parked, count(parkedNow)),
    ),
  );
}

/** The bundled shop's outcomes by their names, and any other rule's by its own. */
function outcomes({ shop, rules, lastHour: { totals } }: ReplicaStatus): Child[] {
  const sum = (name: string, event?: string): number =>
    totals
      .filter((total) => total.rule === name && (event === undefined || total.event === event))
      .reduce((all, total) => all + total.count, 0);
  const node = (label: string, total: number) => html('div', { class: 'node' }, label, count(total));
  const cancelled = sum('shop.cancel');
  // A preset has a dot in its name. Those that are not in use would only take up room.
  const others = rules.filter(({ rule }) => rule !== 'shop.close' && (!rule.includes('.') || sum(rule) > 0));
  return [
    shop && node(t.closed, sum('shop.close')),
    shop && node(t.paid, sum('shop.pay', 'order.paid')),
    cancelled > 0 && node(t.cancelled, cancelled),
    ...others.map(({ rule }) => node(rule, sum(rule))),
  ];
}

function count(value: number | null): HTMLElement {
  return html('b', {}, formatCount(value));
}

function note(text: string): HTMLElement {
  return html('p', { class: 'note' }, text);
}
