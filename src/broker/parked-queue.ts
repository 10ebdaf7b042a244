import type { Message } from 'amqplib';
import { closeChannel, type Link } from './link';
import { PARKED_REASON_HEADER } from './names';
import { portable } from './parked';
import type { Content } from './wake-up';

export interface Parked {
  content: Content;
  reason: string;
  /** Takes it out for good. */
  remove(): void | Promise<void>;
}

export interface ParkedStore {
  /** At the start. A message that is parked meanwhile is not visited, so a replay cannot chase its own tail. */
  count: number;
  messages: AsyncIterable<Parked> | Iterable<Parked>;
}

/** Lends out the parked queue's messages. Those that are not removed go back when the channel closes, in order. */
export async function withParkedQueue<T>(link: Link, work: (store: ParkedStore) => Promise<T>): Promise<T> {
  const channel = await link.openChannel();
  async function* take(count: number): AsyncGenerator<Parked> {
    for (let taken = 0; taken < count; taken++) {
      const message = await channel.get(link.names.parkedQueue);
      if (!message) return;
      const content = portable(message.content, message.properties);
      yield { content, reason: reasonOf(message), remove: () => channel.ack(message) };
    }
  }
  try {
    const { messageCount: count } = await channel.checkQueue(link.names.parkedQueue);
    return await work({ count, messages: take(count) });
  } finally {
    await closeChannel(channel);
  }
}

function reasonOf({ properties: { headers } }: Message): string {
  const reason: unknown = headers?.[PARKED_REASON_HEADER];
  if (typeof reason === 'string') return reason;
  const death = headers?.['x-death']?.[0];
  return death ? `RabbitMQ dead-lettered it from ${death.queue}: ${death.reason}.` : 'No reason was given.';
}
