import { createHash } from 'node:crypto';
import { z } from 'zod';
import { formatDuration, MAX_WAIT_QUEUE_MS, parseDuration } from './duration';
import { duration, eventType, ruleName } from './fields';
import { namespace } from './namespace';
import { findLatePaymentProblem } from './late-payment-schema';
import { messageId } from './message-id';
import { rule } from './rule-schema';
import type { Settings, ShopSettings, WebhookSettings } from './settings';
import {
  endpoint,
  isOn,
  listOf,
  oneOf,
  onOrOff,
  orOff,
  positiveDuration,
  section,
  text,
  wordsOf,
} from './settings-fields';

const DEFAULT_SWEEP = '5s';

const sweep = z.preprocess(
  // "1" is more likely a duration without its unit than a switch.
  (value) => (isOn(value) && value !== '1' ? DEFAULT_SWEEP : value),
  orOff(positiveDuration.refine((ms) => ms <= parseDuration('1d'), 'Must be at most 1d, or off.')),
);

const waitQueue = positiveDuration.refine(
  (ms) => ms <= MAX_WAIT_QUEUE_MS,
  `Must be at most ${formatDuration(MAX_WAIT_QUEUE_MS)}, the longest TTL that RabbitMQ takes.`,
);

const shopKeys = section({
  timeout: positiveDuration.prefault('30m'),
  grace: duration.default(0),
  remindBefore: orOff(positiveDuration).optional(),
  latePayment: oneOf('refund', 'revive').default('refund'),
  confirm: section(endpoint).optional(),
}).transform(({ timeout, grace, remindBefore, ...rest }): ShopSettings => ({
  timeoutMs: timeout,
  graceMs: grace,
  remindBeforeMs: remindBefore ?? undefined,
  ...rest,
}));

const shop = z.preprocess((value) => (value === null || isOn(value) ? new Map() : value), orOff(shopKeys));

const webhook = section({
  name: text
    .regex(/^[\p{L}\p{N}\p{M}_.:-]{1,100}$/u, 'Must be at most 100 letters, digits and . : - _')
    .optional(),
  ...endpoint,
  contentType: oneOf('application/json', 'application/cloudevents+json').optional(),
  events: wordsOf(eventType)
    .refine((events) => events.length > 0, 'Is empty. List some events, or remove the key to get them all.')
    .optional(),
}).transform(({ name, ...rest }): WebhookSettings => ({ name: name ?? nameOf(rest.url), ...rest }));

function nameOf(url: string): string {
  return `${new URL(url).host}-${createHash('sha256').update(url).digest('hex').slice(0, 8)}`;
}

const rules = z.preprocess(
  (value) => value ?? new Map(),
  z.map(
    ruleName,
    rule,
    'Must hold each rule under its name, such as "close-unpaid:", with no dash before it.',
  ),
);

export const settingsSchema = section(
  {
    namespace: namespace.optional(),
    timeouts: wordsOf(waitQueue).default([]),
    sweep: sweep.prefault(DEFAULT_SWEEP),
    broker: onOrOff.default(true),
    drain: onOrOff.default(true),
    retention: duration.prefault('30d'),
    shop: shop.optional(),
    webhooks: listOf(webhook).default([]),
    rules: rules.optional(),
    defaultTable: text.optional(),
    messageId: messageId.optional(),
  },
  { shop: ['timeout', 'grace', 'remindBefore', 'latePayment'] },
).transform((file, context): Settings => {
  const refuse = (path: PropertyKey[], message: string) =>
    context.addIssue({ code: 'custom', path, message });
  const named = [...(file.rules ?? [])].map(([name, keys]) => ({ name, ...keys }));
  const tables = named.map(({ table }) => table);
  const hasShop = Boolean(file.shop) || named.length === 0;

  if (file.shop === null && hasShop) refuse(['shop'], 'Can be off only where there are rules. Add one.');
  const problem = findDefaultTableProblem(file.defaultTable, tables, hasShop);
  if (problem) refuse([file.defaultTable === undefined ? 'rules' : 'defaultTable'], problem);
  if (!file.broker && file.sweep === null)
    refuse(
      ['sweep'],
      'Cannot be off with "broker: off", because nothing would fire the rules. Remove one of them.',
    );
  for (const each of named) {
    const unfit = findLatePaymentProblem(each, file.retention);
    if (unfit) refuse(['rules', each.name, 'latePayment'], unfit);
  }
  file.webhooks.forEach(({ name }, index) => {
    if (file.webhooks.findIndex((other) => other.name === name) === index) return;
    refuse(
      ['webhooks', index],
      'Has the name or the URL of an earlier webhook. Give it a "name" of its own.',
    );
  });

  return {
    namespace: file.namespace,
    timeoutsMs: [...new Set(file.timeouts)],
    sweepMs: file.sweep,
    drain: file.drain,
    brokerOff: file.broker ? undefined : true,
    retentionMs: file.retention,
    shop: hasShop ? (file.shop ?? shopKeys.parse(new Map())) : null,
    webhooks: file.webhooks,
    rules: named,
    defaultTable: file.defaultTable,
    messageId: file.messageId,
  };
});

function findDefaultTableProblem(
  typed: string | undefined,
  tables: string[],
  hasShop: boolean,
): string | undefined {
  const choices = [...new Set(tables)].join(', ');
  if (typed === undefined) {
    return hasShop || new Set(tables.map(tableKey)).size === 1
      ? undefined
      : `Are on several tables, so a message that names no rule is ambiguous. Add a top-level "defaultTable", one of: ${choices}.`;
  }
  if (hasShop)
    return 'Is always the bundled orders where the bundled shop runs. Remove it, and name the rule in each message.';
  return tables.map(tableKey).includes(tableKey(typed))
    ? undefined
    : `Is no rule's table. Choose one of: ${choices}.`;
}

/** The same for the usual spellings of one table. Only the database can say for certain. */
function tableKey(table: string): string {
  return table
    .replaceAll('"', '')
    .toLowerCase()
    .replace(/^public\./, '');
}
