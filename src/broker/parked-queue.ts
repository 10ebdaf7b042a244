import { randomBytes } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Channel, Message } from 'amqplib';
import { closeChannel, type Link } from './link';
import { PARKED_REASON_HEADER } from './names';
import { parkedIdIn, portable, type Parked } from './parked';

/** Messages that are out of the queue at once. A body can be a mebibyte. */
const BATCH = 50;
const RESOURCE_LOCKED = 405;
const TURN_RETRY_MS = 200;
const TURN_TIMEOUT_MS = 60_000;

export interface ParkedQueue {
  /** At the start. A message that is parked meanwhile is not taken, so a replay cannot chase its own tail. */
  count: number;
  /**
   * Takes the first `count` messages out, and hands them over in order. Each is gone once its `handle` resolves, so
   * to keep one, store a copy. Handing it back instead would count as a delivery, and under a policy's
   * `delivery-limit` the broker would drop it in the end.
   */
  take(count: number, handle: (parked: Parked) => Promise<void>): Promise<void>;
}

/** Lends out the parked queue to one reader at a time, since none sees the messages that another has out. */
export function withParkedQueue<T>(link: Link, work: (queue: ParkedQueue) => Promise<T>): Promise<T> {
  return link.withAnother('parked reader', async (reading) => {
    const { parkedQueue, parkedLock } = reading.names;
    const channel = await waitForTurn(reading);
    try {
      const { messageCount: count } = await channel.checkQueue(parkedQueue);
      return await work({ count, take: (...args) => take(channel, parkedQueue, ...args) });
    } finally {
      await channel.deleteQueue(parkedLock).catch(() => undefined);
      await closeChannel(channel);
    }
  });
}

/** The lock is an exclusive queue, which the broker deletes if its holder dies. */
async function waitForTurn(link: Link): Promise<Channel> {
  const lock = { exclusive: true, durable: false, arguments: { 'x-queue-type': 'classic' } };
  for (let waitedMs = 0; waitedMs < TURN_TIMEOUT_MS; waitedMs += TURN_RETRY_MS) {
    const channel = await link.openChannel();
    try {
      await channel.assertQueue(link.names.parkedLock, lock);
      return channel;
    } catch (error) {
      if ((error as { code?: number }).code !== RESOURCE_LOCKED) throw error;
      await sleep(TURN_RETRY_MS);
    }
  }
  throw new Error('Another command is still reading the parked queue. Try again when it has ended.');
}

async function take(
  channel: Channel,
  queue: string,
  count: number,
  handle: (parked: Parked) => Promise<void>,
): Promise<void> {
  for (let left = count; left > 0; left -= BATCH) {
    const batch: Message[] = [];
    while (batch.length < Math.min(left, BATCH)) {
      const message = await channel.get(queue);
      if (!message) break;
      batch.push(message);
    }
    if (batch.length === 0) return;
    const outcomes = await Promise.allSettled(batch.map((message) => handle(parkedOf(message))));
    const failure = outcomes.find((outcome) => outcome.status === 'rejected');
    if (failure) {
      for (const [index, message] of batch.entries())
        if (outcomes[index]?.status === 'fulfilled') channel.ack(message);
      throw failure.reason;
    }
    channel.ackAll();
  }
}

function parkedOf(message: Message): Parked {
  return {
    // Given at the first look, and carried by each copy from then on.
    id: parkedIdIn(message.properties.headers) ?? randomBytes(6).toString('hex'),
    content: portable(message.content, message.properties),
    reason: reasonOf(message),
  };
}

function reasonOf({ properties: { headers } }: Message): string {
  const reason: unknown = headers?.[PARKED_REASON_HEADER];
  if (typeof reason === 'string') return reason;
  const death = headers?.['x-death']?.[0];
  return death ? `RabbitMQ dead-lettered it from ${death.queue}: ${death.reason}.` : 'No reason was given.';
}
