import type { Channel } from 'amqplib';
import { formatDuration } from '../config/duration';
import { closeChannel, type Link } from './link';
import type { BrokerNames } from './names';
import type { WaitQueues } from './wait-queues';

export interface Declaration {
  kind: 'exchange' | 'queue';
  name: string;
  declare(channel: Channel): Promise<unknown>;
  bind?(channel: Channel): Promise<unknown>;
}

export interface Refusal {
  message: string;
  fix: string;
}

/** The pattern gives no access to another namespace. */
export function permissionsRemedy({ exchange }: BrokerNames): string {
  return String.raw`Give the user the configure, write and read permissions on "^(${exchange}(\..*)?|amq\.default)$".`;
}

// RabbitMQ refuses to redeclare a queue with other arguments, so none of the arguments below may ever change.
const QUORUM = {
  'x-queue-type': 'quorum',
  'x-overflow': 'reject-publish',
  // The default is 20 on RabbitMQ 4, and "no limit" has no spelling that 3.x and 4.x share.
  'x-delivery-limit': 1_000_000,
};
const DEAD_LETTERING = { ...QUORUM, 'x-dead-letter-strategy': 'at-least-once' };

/** Everything that the service declares, each after what it depends on. */
export function topology(names: BrokerNames, waitQueues: WaitQueues): Declaration[] {
  return [
    exchange(names.expiredExchange, 'fanout'),
    exchange(names.exchange, 'direct', { 'alternate-exchange': names.expiredExchange }),
    exchange(names.eventsExchange, 'topic'),
    queue(names.parkedQueue, { ...QUORUM, 'x-max-length': 10_000, 'x-max-length-bytes': 128 * 1024 * 1024 }),
    {
      ...queue(names.closeQueue, {
        ...DEAD_LETTERING,
        'x-dead-letter-exchange': '',
        'x-dead-letter-routing-key': names.parkedQueue,
      }),
      bind: (channel) => channel.bindQueue(names.closeQueue, names.expiredExchange, ''),
    },
    ...waitQueues.timeoutsMs.map((timeoutMs) => ({
      ...queue(names.waitQueue(timeoutMs), {
        ...DEAD_LETTERING,
        'x-message-ttl': timeoutMs,
        'x-dead-letter-exchange': names.expiredExchange,
      }),
      bind: (channel: Channel) =>
        channel.bindQueue(names.waitQueue(timeoutMs), names.exchange, formatDuration(timeoutMs)),
    })),
  ];
}

/**
 * Declares whatever is missing, and deletes nothing. Resolves to what the broker refused, each with its
 * remedy; rejects if the link fails.
 */
export async function declareTopology(link: Link, declarations: Declaration[]): Promise<Refusal[]> {
  const refusals: Refusal[] = [];
  let channel = await link.openChannel();
  try {
    for (const declaration of declarations) {
      try {
        await declaration.declare(channel);
        await declaration.bind?.(channel);
      } catch (error) {
        refusals.push(explainLimit(error, declarations) ?? explainRefusal(link.names, declaration, error));
        channel = await link.openChannel();
      }
    }
  } finally {
    await closeChannel(channel);
  }
  return refusals;
}

/**
 * Rejects where it is missing or has other arguments, and changes nothing. Declaring what exists is the only way
 * to compare its arguments over AMQP.
 */
export async function compare(channel: Channel, declaration: Declaration): Promise<void> {
  const { kind, name } = declaration;
  await (kind === 'queue' ? channel.checkQueue(name) : channel.checkExchange(name));
  await declaration.declare(channel);
}

function explainLimit(error: unknown, declarations: Declaration[]): Refusal | undefined {
  const [, scope, limit] = /queue limit in (vhost|cluster).* \((\d+)\) is reached/.exec(String(error)) ?? [];
  if (!limit) return undefined;
  // One more exists while someone reads the parked queue.
  const needed = declarations.filter(({ kind }) => kind === 'queue').length + 1;
  const setting = scope === 'vhost' ? "The vhost's max-queues" : 'The cluster_queue_limit';
  return {
    message: `${setting} is ${limit}, and order-timeout needs ${needed} queues beside those of other applications.`,
    fix: 'Raise the limit.',
  };
}

/** Throws `error` again unless it is the broker refusing this declaration. */
export function explainRefusal(names: BrokerNames, { kind, name }: Declaration, error: unknown): Refusal {
  const { code, message } = error as Error & { code?: number };
  const answer = /with message "(.*)"/s.exec(message)?.[1] ?? message;
  if (code === 403)
    return {
      message: `RabbitMQ refuses to declare the ${kind} ${name}: ${answer}.`,
      fix: permissionsRemedy(names),
    };
  if (code !== 406) throw error;
  return {
    message: `The ${kind} ${name} exists with other settings, and is left as it is: ${answer}.`,
    fix: 'Move out what it holds and delete it. It is then declared afresh.',
  };
}

function exchange(name: string, type: string, args: Record<string, unknown> = {}): Declaration {
  return {
    kind: 'exchange',
    name,
    declare: (channel) => channel.assertExchange(name, type, { durable: true, arguments: args }),
  };
}

function queue(name: string, args: Record<string, unknown>): Declaration {
  return {
    kind: 'queue',
    name,
    declare: (channel) => channel.assertQueue(name, { durable: true, arguments: args }),
  };
}
