import { ruleBehind } from '../../events/late-payments/check-page';
import type { Explanation, Standing, Step } from './explanation-schema';
import type { RowValues } from './read-row-values';
import type { Story } from './story-schema';
import { timestampOf } from './timestamp';

export interface StoryParts {
  /** The rule that decides what becomes of the row. */
  rule: string | null;
  unpaid: boolean;
  /** Absent where the row is gone. */
  standing?: Standing;
  values: RowValues;
  history: Step[];
  /** Where it is the bundled shop's. */
  order: Explanation['order'];
}

const AS_IT_STANDS: Partial<Record<Standing['code'], Story['code']>> = {
  waiting: 'waiting',
  postponed: 'postponed',
  exempt: 'exempt',
  paused: 'paused',
  no_deadline: 'no_deadline',
  unreadable: 'unreadable',
  skipped: 'left_alone',
  before_since: 'left_alone',
};

/** What has become of a row, in one sentence. */
export function storyOf(parts: StoryParts): Story {
  const { rule, unpaid, standing, values, history } = parts;
  const firing = history.findLast((step) => step.rule === rule);
  const payment = history.find((step) => step.rule === 'shop.pay');
  const code = codeOf(parts, firing);
  const hasFired = firing && ['closed', 'closed_early', 'paid_after_close'].includes(code);
  const firedForMs =
    hasFired && firing.latenessMs !== null ? Date.parse(firing.firedAt) - firing.latenessMs : null;
  const facts = {
    code,
    rule,
    unpaid,
    dueAt: timestampOf(firedForMs) ?? standing?.dueAt ?? null,
    firedAt: hasFired ? firing.firedAt : null,
    paidAt: payment?.firedAt ?? timestampOf(values.paidAtMs),
    because: code === 'left_alone' && standing?.code === 'when_false' ? values.judged : {},
  };
  return { ...facts, message: sentenceOf(facts) };
}

function codeOf(
  { rule, unpaid, standing, values, history, order }: StoryParts,
  firing?: Step,
): Story['code'] {
  if (order?.status === 'paid' || order?.status === 'cancelled') return order.status;
  if (standing && standing.code !== 'fired' && standing.code !== 'when_false')
    return AS_IT_STANDS[standing.code] ?? 'overdue';
  const paid = unpaid && (values.paid || values.paidAtMs !== null);
  if (!firing) return paid ? 'paid' : standing?.code === 'fired' ? 'closed' : 'left_alone';
  const isPayment = (step: Step): boolean =>
    step.rule === 'shop.pay' || (step.source === 'scan' && ruleBehind(step.rule) === rule);
  if (paid || history.slice(history.indexOf(firing)).some(isPayment)) return 'paid_after_close';
  return firing.source === 'request' ? 'closed_early' : 'closed';
}

function sentenceOf(story: Omit<Story, 'message'>): string {
  const { code, unpaid, dueAt, firedAt, paidAt, because } = story;
  const rule = story.rule ?? 'a rule';
  const at = (time: string | null): string => (time === null ? '' : ` at ${time}`);
  const reasons = Object.entries(because).map(([name, value]) => `its ${name} is ${value ?? 'empty'}`);
  const fires = unpaid ? 'it closes' : `${rule} fires`;
  const fired = `${unpaid ? 'it was closed' : `${rule} fired`}${at(firedAt)}`;
  const sentences: Record<Story['code'], string> = {
    waiting: `${unpaid ? 'Not paid yet. Unless it is paid, ' : 'Waiting: '}${fires}${at(dueAt)}.`,
    postponed: `Given more time: ${fires}${at(dueAt)}${unpaid ? ' unless it is paid' : ''}.`,
    exempt: unpaid ? 'Kept open: it will not close by itself.' : `Exempt: ${rule} leaves it alone.`,
    paused: `Due${at(dueAt)}, but firing is paused: ${fires} when that ends.`,
    overdue: `Due${at(dueAt)}, and ${unpaid ? 'not closed' : `${rule} has not fired`} yet.`,
    paid: `Paid${at(paidAt)}.`,
    cancelled: 'Cancelled.',
    closed: unpaid && dueAt ? `Not paid by ${dueAt}, so ${fired}.` : `Done: ${fired}.`,
    closed_early: `On request, ${fired}.`,
    paid_after_close: `Paid after it closed: ${fired}, and the payment came later.`,
    left_alone: `Left alone${reasons.length > 0 ? `: ${reasons.join(', ')}` : ''}.`,
    no_deadline: 'It has no deadline.',
    unreadable: `${rule} cannot read it.`,
  };
  return sentences[code];
}
