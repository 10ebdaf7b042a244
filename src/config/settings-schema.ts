import { createHash } from 'node:crypto';
import { z } from 'zod';
import { formatDuration, MAX_WAIT_QUEUE_MS, parseDuration } from './duration';
import { brake } from './brake-schema';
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
  mapOf,
  oneOf,
  onOrOff,
  orOff,
  positiveDuration,
  section,
  text,
  wordsOf,
} from './settings-fields';
import { writtenAs } from './written-form';

const DEFAULT_SWEEP = '5s';

const sweep = writtenAs(
  z.preprocess(
    // "1" is more likely a duration without its unit than a switch.
    (value) => (isOn(value) && value !== '1' ? DEFAULT_SWEEP : value),
    orOff(positiveDuration.refine((ms) => ms <= parseDuration('1d'), 'Must be at most 1d, or off.')),
  ),
  z.union([duration, onOrOff]),
);

const waitQueue = positiveDuration.refine(
  (ms) => ms <= MAX_WAIT_QUEUE_MS,
  `Must be at most ${formatDuration(MAX_WAIT_QUEUE_MS)}, the longest TTL that RabbitMQ takes.`,
);

const shopKeys = section({
  timeout: positiveDuration.prefault('30m').describe('The time to pay, for an order that gives none.'),
  grace: duration.default(0).describe('How long after its deadline an order stays open. The default is 0s.'),
  remindBefore: orOff(positiveDuration)
    .optional()
    .describe('Raises order.payment_reminder this long before the deadline.'),
  latePayment: oneOf('refund', 'revive')
    .default('refund')
    .describe(
      'What a payment for a closed order does: ask for a refund (the default), or revive the order if its stock remains.',
    ),
  confirm: section(endpoint).optional().describe('An endpoint that is asked whether the order may close.'),
  brake: brake.optional(),
}).transform(({ timeout, grace, remindBefore, ...rest }): ShopSettings => ({
  timeoutMs: timeout,
  graceMs: grace,
  remindBeforeMs: remindBefore ?? undefined,
  ...rest,
}));

const shop = writtenAs(
  z.preprocess((value) => (value === null || isOn(value) ? new Map() : value), orOff(shopKeys)),
  z.union([shopKeys, onOrOff, z.null()]),
);

const webhook = section({
  name: text
    .regex(/^[\p{L}\p{N}\p{M}_.:-]{1,100}$/u, 'Must be at most 100 letters, digits and . : - _')
    .optional()
    .describe(
      'Stands for the endpoint in the database, logs and metrics. Set it to keep that identity when the URL changes.',
    ),
  ...endpoint,
  contentType: oneOf('application/json', 'application/cloudevents+json')
    .optional()
    .describe('The default is application/json. The CloudEvents SDKs expect the other.'),
  events: wordsOf(eventType)
    .refine((events) => events.length > 0, 'Is empty. List some events, or remove the key to get them all.')
    .optional()
    .describe('The exact event types to send. Without it, every event is sent.'),
}).transform(({ name, ...rest }): WebhookSettings => ({ name: name ?? nameOf(rest.url), ...rest }));

function nameOf(url: string): string {
  return `${new URL(url).host}-${createHash('sha256').update(url).digest('hex').slice(0, 8)}`;
}

const rules = z.preprocess(
  (value) => value ?? new Map(),
  mapOf(
    ruleName,
    rule,
    'Must hold each rule under its name, such as "close-unpaid:", with no dash before it.',
  ),
);

export const settingsSchema = section(
  {
    namespace: namespace
      .optional()
      .describe("Keeps this installation's tables and queues apart from others on the same servers."),
    timeouts: wordsOf(waitQueue)
      .default([])
      .describe('Wait queues beyond the standard ones, such as [45m, 3h].'),
    sweep: sweep
      .prefault(DEFAULT_SWEEP)
      .describe('How often to look for overdue rows that no message announced, or off.'),
    broker: onOrOff
      .default(true)
      .describe('With off, the service runs without RabbitMQ and the sweep fires the rules.'),
    drain: onOrOff
      .default(true)
      .describe('With off, a wake-up fires only the row that it names, even under load.'),
    retention: duration.prefault('30d').describe('How long history is kept.'),
    shop: shop.optional().describe('The bundled shop. It runs by itself where there are no rules.'),
    webhooks: listOf(webhook).default([]).describe('Endpoints that receive events.'),
    rules: rules.optional().describe('Rules on your own tables, each under its name.'),
    defaultTable: text
      .optional()
      .describe(
        'The table meant by a message that names no rule. Required where the rules are on several tables.',
      ),
    messageId: messageId
      .optional()
      .describe('Where a message holds the id: a dotted path such as data.orderId, or several to try.'),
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
