import type { ActEntry } from '../../admin/reports/story-schema.js';
import type { Act, ActWords } from './acts.mjs';

const named = ({ id, closes }: Act): string => `${closes ? 'order' : 'row'} ${id ?? ''}`;
const parked = ({ id, count }: Act): string => (id ? 'this message' : `all parked messages (${count ?? ''})`);

const acts: Record<Act['kind'], ActWords> = {
  postpone: {
    label: () => 'Give more time',
    question: (act) => `Give ${named(act)} more time?`,
    effect: () => 'The time is added to its deadline, or to the present if that has passed.',
    done: (_act, { deadline }) => `The new deadline is ${deadline}.`,
  },
  exempt: {
    label: ({ closes }) => (closes ? 'Keep open' : 'Exempt'),
    question: (act) => (act.closes ? `Keep ${named(act)} open?` : `Exempt ${named(act)}?`),
    effect: ({ closes, rule = '' }) =>
      closes
        ? 'It keeps its stock, and does not close until someone undoes this.'
        : `${rule} leaves it alone until someone undoes this.`,
    done: (act) => `The rule now leaves ${named(act)} alone.`,
  },
  unpostpone: {
    label: () => 'Undo the extra time',
    question: (act) => `Give ${named(act)} its own deadline back?`,
    effect: ({ closes }) => `If that deadline has passed, ${closes ? 'it closes' : 'the rule runs'} at once.`,
    done: (act) => `The deadline of ${named(act)} is its own again.`,
  },
  fire: {
    label: ({ closes }) => (closes ? 'Close now' : 'Run now'),
    question: (act) =>
      act.closes ? `Close ${named(act)} now?` : `Run ${act.rule ?? ''} for ${named(act)} now?`,
    effect: ({ closes }) =>
      closes
        ? 'It closes as it would at its deadline. If it has been paid, nothing happens.'
        : 'The rule does what it would at the deadline.',
    done: ({ closes }, { fired }) =>
      fired ? (closes ? 'Closed.' : 'Done.') : "The shop's own system is at work on it.",
  },
  retry: {
    label: ({ id }) => (id ? 'Try again' : 'Try all again'),
    question: ({ id }) => (id ? `Try ${id} again now?` : 'Try all stuck rows again now?'),
    effect: () => 'This ends the wait before the next attempt. Mend the cause first.',
    done: (_act, { count }) => `To be tried again: ${count}.`,
  },
  pause: {
    label: ({ rule }) => (rule ? 'Pause' : 'Pause all'),
    question: ({ rule }) => `Pause ${rule ?? 'all rules'}?`,
    effect: () => 'What falls due stays as it is until someone resumes. Buyers can still order and pay.',
    done: () => 'Paused.',
  },
  resume: {
    label: ({ rule }) => (rule ? 'Resume' : 'Resume all'),
    question: ({ rule }) => `Resume ${rule ?? 'all rules'}?`,
    effect: ({ count, closes }) =>
      `All that is overdue${count ? ` (${count})` : ''} ${closes ? 'closes' : 'fires'} at once, as far as a brake allows.`,
    done: () => 'Resumed.',
  },
  retryWebhook: {
    label: () => 'Send again',
    question: ({ id = '' }) => `Send the undelivered events to ${id} now?`,
    effect: () => 'Each keeps its id, so the receiver can tell a repeat.',
    done: (_act, { count }) => `To be sent again: ${count}.`,
  },
  retryEvents: {
    label: () => 'Publish again',
    question: () => 'Publish the events that no queue took?',
    effect: () => 'Bind a queue first, or they come back here.',
    done: (_act, { count }) => `To be published again: ${count}.`,
  },
  replay: {
    label: ({ id }) => (id ? 'Replay' : 'Replay all'),
    question: (act) => `Replay ${parked(act)}?`,
    effect: () => 'What still cannot be used is parked again.',
    done: (_act, { count }) => `Replayed: ${count}.`,
  },
  discard: {
    label: ({ id }) => (id ? 'Discard' : 'Discard all'),
    question: (act) => `Discard ${parked(act)}?`,
    effect: () => 'No order changes.',
    done: (_act, { count }) => `Discarded: ${count}.`,
  },
};

const DONE: Record<ActEntry['kind'], string> = {
  postpone: 'Given more time',
  unpostpone: 'Extra time undone',
  fire: 'Asked for ahead of the deadline',
  pause: 'Paused',
  resume: 'Resumed',
  retry_row: 'Tried again',
  retry_webhook: 'Webhook sent again',
  retry_events: 'Events published again',
  replay_parked: 'Parked messages replayed',
  discard_parked: 'Parked messages discarded',
};

export const englishActs = {
  acts,
  actDone: ({ kind, until }: ActEntry) => (kind === 'postpone' && until === null ? 'Exempted' : DONE[kind]),
  irreversible: 'This cannot be taken back.',
  howLong: 'How much longer',
  untilATime: 'Until a time…',
  newDeadline: 'New deadline',
  why: 'Reason',
  whyIfAny: 'Reason (optional)',
  cancel: 'Cancel',
  mayBeDone: 'No answer came, so it may have been done. Confirming again is safe: it is done only once.',
  notConfirmed: (label: string) => `"${label}" was not confirmed. Look whether it took effect.`,
  noAnswer: 'The service does not answer.',
  refused: 'The service refused:',
  refusals: {
    row_not_found: 'There is no such row.',
    rule_not_found: 'There is no such rule.',
    rule_unreadable: 'The rule cannot read its rows.',
    not_eligible: 'Nothing was changed: it has been paid or closed, or the rule does not apply to it.',
    no_deadline: 'It has no deadline to move.',
    not_later: 'Choose a time after both the present and its own deadline.',
    postponed: 'It is exempt already. Undo that first, or choose a time.',
    call_under_way: "The shop's own system is closing it at this moment. Nothing was changed.",
    paused: 'The rule is paused, so nothing was changed.',
    not_fired: 'It could not be done now.',
    locked: 'Someone else is changing it at this moment. Nothing was changed; try again.',
    read_only: 'This token can look but not act.',
    unauthorized: 'Sign in again.',
    database_unavailable: 'The database does not answer.',
    broker_unavailable: 'RabbitMQ does not answer.',
    broker_off: 'This service runs without RabbitMQ.',
    not_started: 'The service has not started yet.',
    insufficient_stock: 'There is not enough stock.',
    unknown_sku: 'There is no such SKU.',
    invalid_request: 'That is not valid:',
  },
};
