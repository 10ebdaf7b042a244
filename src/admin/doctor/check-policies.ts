import { z } from 'zod';
import { quote } from '../../config/error';
import type { Finding } from '../../rules/finding';

const subject = 'rabbitmq management';

/** Erlang writes an empty map as an empty list. */
const settings = z.record(z.string(), z.unknown()).catch({});

export const policySchema = z.object({ name: z.string(), definition: settings });

export const queueSchema = z.object({
  name: z.string(),
  arguments: settings,
  policy: z.string().nullish(),
  operator_policy: z.string().nullish(),
  effective_policy_definition: settings,
  /** Missing where the broker collects no metrics, and in a queue's first seconds. */
  messages_dlx: z.number().optional().catch(undefined),
});

export type Queue = z.output<typeof queueSchema>;
type Policy = z.output<typeof policySchema>;

/** The keys with which a policy prevails over a quorum queue's own arguments, and what each then does. */
const HARMS: Record<string, string> = {
  'message-ttl': 'expires wake-ups early and drops parked messages',
  expires: 'deletes a queue that has no consumer, with its messages',
  overflow: 'turns off safe dead-lettering',
  'max-length': 'refuses messages once a queue is that long',
  'max-length-bytes': 'refuses messages once a queue is that large',
  'delivery-limit': 'gives up on a message that was only handed back',
};

interface Override {
  keys: Set<string>;
  queues: Set<string>;
  remedy: string;
}

/** One finding for each policy or operator policy that overrides something of ours. */
export function checkPolicies(queues: Queue[], operatorPolicies: Policy[], vhost: string): Finding[] {
  const overrides = new Map<string, Override>();
  for (const queue of queues) {
    for (const [key, value] of Object.entries(queue.effective_policy_definition)) {
      const harm = HARMS[key];
      if (!harm || isNoLimit(key, value) || !prevails(value, queue.arguments[`x-${key}`])) continue;
      const { label, remedy } = blame(queue, key, operatorPolicies, vhost);
      const override = overrides.get(label) ?? { keys: new Set(), queues: new Set(), remedy };
      override.keys.add(`${key} = ${String(value)}, which ${harm}`);
      override.queues.add(queue.name);
      overrides.set(label, override);
    }
  }
  if (overrides.size === 0) return [{ level: 'ok', subject, message: 'no policy overrides the queues.' }];
  return [...overrides].map(([label, { keys, queues, remedy }]) => {
    const [first] = queues;
    const where =
      queues.size > 1 ? `${first ?? ''} and ${queues.size - 1} more of our queues` : (first ?? '');
    return {
      level: 'warning',
      subject,
      message: `${label} overrides ${where}: ${[...keys].join('; ')}.`,
      fix: remedy,
    };
  });
}

/** Hosted brokers cap every queue at this length or more. At the cap a publish fails, and the sweep takes over. */
function isNoLimit(key: string, value: unknown): boolean {
  if (key === 'delivery-limit') return Number(value) < 0;
  return key === 'max-length' && Number(value) >= 500_000;
}

/** Of two numbers RabbitMQ takes the lower, and of two words the policy's. */
function prevails(value: unknown, ours: unknown): boolean {
  return typeof value === 'number' && typeof ours === 'number' ? value < ours : value !== ours;
}

function blame(
  queue: Queue,
  key: string,
  operatorPolicies: Policy[],
  vhost: string,
): { label: string; remedy: string } {
  const { policy, operator_policy: operator } = queue;
  const known = operatorPolicies.find(({ name }) => name === operator);
  const byOperator = known
    ? known.definition[key] === queue.effective_policy_definition[key]
    : Boolean(operator);
  const byPolicy = Boolean(policy) && !(known && byOperator);
  const labels = [
    byPolicy && `the policy ${quote(policy ?? '')}`,
    byOperator && `the operator policy ${quote(operator ?? '')}`,
  ];
  const clear = byOperator ? 'clear_operator_policy' : 'clear_policy';
  return {
    label: labels.filter(Boolean).join(' or '),
    remedy:
      `Narrow its pattern so that it leaves out "${queue.name.replace(/\..*/, '')}.", or remove it: ` +
      `rabbitmqctl ${clear} -p ${shellWord(vhost)} ${shellWord((byOperator ? operator : policy) ?? '')}`,
  };
}

function shellWord(text: string): string {
  return /^[\w./-]+$/.test(text) ? text : `'${text.replaceAll("'", `'\\''`)}'`;
}
