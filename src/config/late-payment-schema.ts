import type { z } from 'zod';
import { formatDuration } from './duration';
import { eventType, readWith } from './fields';
import type { LatePaymentSettings, RuleSettings } from './settings';
import { positiveDuration, section, text } from './settings-fields';
import { readClause } from './sql-text';

export const latePayment: z.ZodType<LatePaymentSettings> = section({
  when: text
    .transform(readWith((typed) => readClause('where', typed)))
    .describe('SQL over the row: what a paid one looks like.'),
  event: eventType
    .default('order.paid_after_close')
    .describe('The type of the event to raise. The default is order.paid_after_close.'),
  within: positiveDuration.prefault('7d').describe('How long a row is watched after its close.'),
}).transform(({ within, ...rest }) => ({ ...rest, withinMs: within }));

/** What `latePayment` needs of the rest of the settings. */
export function findLatePaymentProblem(rule: RuleSettings, retentionMs: number): string | undefined {
  if (!rule.latePayment) return undefined;
  if (rule.set === undefined && !rule.call)
    return 'Is only for a rule that closes rows. Add "set" or "call", or remove it.';
  const { withinMs } = rule.latePayment;
  if (withinMs <= retentionMs) return undefined;
  return `Watches a close for ${formatDuration(withinMs)}, but history keeps it for only ${formatDuration(retentionMs)}. Shorten "within", or lengthen "retention".`;
}
