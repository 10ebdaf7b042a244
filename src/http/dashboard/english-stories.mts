import type { Standing, Step } from '../../admin/reports/explanation-schema.js';
import type { Story } from '../../admin/reports/story-schema.js';

/** The times are as the reader writes them, and empty where they are not known. */
type Facts = Record<'due' | 'fired' | 'paid' | 'rule', string> & { because: [string, string | null][] };
type ByStory = Record<Story['code'], string>;

const at = (time: string): string => time && ` at ${time}`;

const leftAlone = ({ because }: Facts): string =>
  `Left alone${because.length > 0 ? ': ' : ''}${because.map(([name, value]) => `its ${name} is ${value ?? 'empty'}`).join(', ')}.`;

const orderSentences = (facts: Facts, { due, fired, paid } = facts): ByStory => ({
  waiting: `Not paid yet. It closes${at(due)} unless it is paid.`,
  postponed: `Given more time. It closes${at(due)} unless it is paid.`,
  exempt: 'Kept open. It will not close by itself.',
  paused: `Not paid by ${due}. It is still open, because closing is paused.`,
  overdue: `Not paid by ${due}. It is still open, and will close as soon as it can.`,
  paid: `Paid${at(paid)}.`,
  cancelled: 'Cancelled.',
  closed: due ? `Not paid by ${due}, so it was closed${at(fired)}.` : `Closed${at(fired)}.`,
  closed_early: `Closed on request${at(fired)}.`,
  paid_after_close: `Paid after it closed. It was closed${at(fired)}, and the payment came${at(paid) || ' later'}.`,
  left_alone: leftAlone(facts),
  no_deadline: 'It has no deadline, so it will not close by itself.',
  unreadable: 'Its state cannot be read at the moment.',
});

const otherSentences = (facts: Facts, { due, fired, rule } = facts): ByStory => ({
  ...orderSentences(facts),
  waiting: `${rule} runs${at(due)}.`,
  postponed: `Given more time: ${rule} runs${at(due)}.`,
  exempt: `Exempt from ${rule}.`,
  paused: `Due${at(due)}, but ${rule} is paused.`,
  overdue: `Due${at(due)}, and ${rule} has not run yet.`,
  closed: `${rule} ran${at(fired)}.`,
  closed_early: `${rule} ran on request${at(fired)}.`,
  no_deadline: 'It has no deadline.',
});

const stories: ByStory = {
  waiting: 'Awaiting payment',
  postponed: 'More time',
  exempt: 'Exempt',
  paused: 'Paused',
  overdue: 'Overdue',
  paid: 'Paid',
  cancelled: 'Cancelled',
  closed: 'Closed',
  closed_early: 'Closed',
  paid_after_close: 'Paid after closing',
  left_alone: 'Left alone',
  no_deadline: 'No deadline',
  unreadable: 'Unknown',
};

const standings: Record<Standing['code'], string> = {
  waiting: 'Its deadline has not come yet.',
  postponed: 'It has been given more time.',
  exempt: 'It is exempt.',
  fired: 'The rule has run.',
  when_false: 'The rule does not apply to it.',
  no_deadline: 'It has no deadline.',
  before_since: 'It is older than the rule.',
  overdue: 'It is overdue, and the service has not got to it.',
  beyond_look_back: 'It fell due too long ago for the rule to find it by itself.',
  paused: 'It is due, but the rule is paused.',
  locked: 'Something else is using it or its stock. It is tried again by itself.',
  calling: "The shop's own system is being asked to close it.",
  still_open: "The shop's own system has not closed it. It is asked again by itself.",
  asking: 'The payment gateway is being asked about it.',
  unconfirmed: 'The payment gateway has not agreed yet. It is asked again by itself.',
  skipped: 'The payment gateway said to leave it open.',
  failed: 'The last attempt failed. It is tried again by itself.',
  unreadable: 'The rule cannot read it.',
};

export const englishStories = {
  orderSentences: (facts: Facts) => orderSentences(facts),
  otherSentences: (facts: Facts) => otherSentences(facts),
  stories,
  otherStories: { ...stories, waiting: 'Waiting', closed: 'Done', closed_early: 'Done' },
  standings,
  unknownId: 'Nothing has this id. Check it, and that it is the id which the rules use.',
  inTables: (count: number) => `${count} tables have a row with this id.`,
  pastRules: 'Rules that were removed',
  placed: 'Placed',
  steps: {
    paid: 'Paid',
    paidLate: 'Found to be paid after it closed',
    refund: 'A payment came that must be refunded',
    cancelled: 'Cancelled',
    reminded: 'Reminded to pay',
    closed: 'Closed',
    ran: (rule: string) => `${rule} ran`,
  },
  released: 'Back in stock',
  unmatched: 'No stock row for',
  warning: {
    no_lines: 'No lines were found, so no stock went back',
    below_zero: 'Less was reserved than',
    fraction_lost: 'The stock column rounded',
  },
  notTold: (name: string) => `${name} could not be told.`,
  notToldYet: (name: string) => `${name} has not been told yet.`,
  tried: (count: number) => `Attempts: ${count}.`,
  nextTry: (time: string) => `Next try: ${time}.`,
  technical: 'Technical details',
  whenHolds: (holds: boolean): string => (holds ? '"when" holds: ' : '"when" does not hold: '),
  firedBy: (source: string, late: string) => `found by ${source}, ${late} after the deadline.`,
  relay: (type: string): Record<NonNullable<Step['event']>['relay'], string> => ({
    relayed: `${type} reached a queue.`,
    pending: `${type} is waiting for RabbitMQ.`,
    broker_off: `${type} went to webhooks only.`,
    unrouted: `No queue is bound for ${type}.`,
  }),
};
