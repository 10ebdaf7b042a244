import type { Change } from './api.mjs';
import { formatCount, formatTime } from './language.mjs';

export interface Act {
  kind:
    | 'postpone'
    | 'exempt'
    | 'unpostpone'
    | 'fire'
    | 'retry'
    | 'pause'
    | 'resume'
    | 'retryWebhook'
    | 'retryEvents'
    | 'replay'
    | 'discard';
  /** Without one, a pause is of every rule. */
  rule?: string;
  /** A row, a parked message or a webhook. Without one, the act is on all of them. */
  id?: string;
  /** The rule closes orders. Any other is only said to run. */
  closes?: boolean;
  /** How many rows or messages it is about to affect. */
  count?: string;
}

export interface ActAnswer {
  state?: string;
  dueAt?: string | null;
  retried?: number;
  replayed?: number;
  discarded?: number;
}

export interface ActWords {
  label: (act: Act) => string;
  question: (act: Act) => string;
  effect: (act: Act) => string;
  done: (act: Act, outcome: ReturnType<typeof outcomeOf>) => string;
}

export function outcomeOf({ state, dueAt, retried, replayed, discarded }: ActAnswer) {
  return {
    fired: state === 'fired',
    deadline: dueAt ? formatTime(dueAt) : '–',
    count: formatCount(retried ?? replayed ?? discarded ?? null),
  };
}

export function requestFor({ kind, rule, id }: Act): Change {
  const row = `rules/${encodeURIComponent(rule ?? '')}/${encodeURIComponent(id ?? '')}`;
  switch (kind) {
    case 'postpone':
    case 'fire':
      return { path: `${row}/${kind}`, body: {} };
    case 'exempt':
      return { path: `${row}/postpone`, body: { forever: true } };
    case 'unpostpone':
      return { method: 'DELETE', path: `${row}/postpone`, body: {} };
    case 'pause':
    case 'resume':
      return { path: kind, body: { rule } };
    case 'retry':
      return { path: 'retry/rows', body: id === undefined ? { rule } : { rule, ids: [id], skipped: true } };
    case 'retryWebhook':
      return { path: 'retry/webhooks', body: { name: id } };
    case 'retryEvents':
      return { path: 'retry/events', body: {} };
    case 'replay':
    case 'discard':
      return { path: `parked/${kind}`, body: id === undefined ? { all: true } : { ids: [id] } };
  }
}
