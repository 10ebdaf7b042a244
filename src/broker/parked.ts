import type { MessageProperties, Options } from 'amqplib';
import { MISSES_HEADER, PARKED_ID_HEADER, PARKED_REASON_HEADER, type BrokerNames } from './names';
import { PublishError } from './publish-error';
import type { Outgoing } from './publisher';
import type { Content } from './wake-up';

/** Headers that would route, or trip the broker's cycle detection, if they were published again. */
const BROKER_HEADERS = /^(x-(first-|last-)?death.*|x-delivery-count|x-acquired-count|CC|BCC)$/;
const OWN_HEADERS = [MISSES_HEADER, PARKED_REASON_HEADER, PARKED_ID_HEADER];

export interface Parked {
  /** The same for as long as it stays parked. */
  id: string;
  content: Content;
  reason: string;
}

export function parkedIdIn(headers: unknown): string | undefined {
  const id = (headers as Record<string, unknown> | undefined)?.[PARKED_ID_HEADER];
  return typeof id === 'string' && /^[\da-f]{12}$/.test(id) ? id : undefined;
}

/** A received message as it is safe to publish again: `expiration` and `userId` are not. */
export function portable(body: Buffer, received: Partial<MessageProperties>): Content {
  const { contentType, contentEncoding, correlationId, replyTo, messageId, timestamp, type, appId } =
    received as Options.Publish;
  const headers = Object.fromEntries(
    Object.entries(received.headers ?? {}).filter(
      ([name]) => !BROKER_HEADERS.test(name) && !OWN_HEADERS.includes(name),
    ),
  );
  return {
    body,
    properties: {
      contentType,
      contentEncoding,
      correlationId,
      replyTo,
      messageId,
      timestamp,
      type,
      appId,
      headers,
    },
  };
}

/** Some headers can be received but not sent. The wake-up matters more than they do. */
export async function republish(
  content: Content,
  publish: (content: Content) => Promise<void>,
): Promise<void> {
  try {
    await publish(content);
  } catch (error) {
    if (error instanceof PublishError) throw error;
    await publish({ body: content.body, properties: {} });
  }
}

export function withHeader({ body, properties }: Content, name: string, value: string | number): Content {
  return {
    body,
    properties: { ...properties, headers: { ...(properties.headers as object), [name]: value } },
  };
}

export function parkedMessage(names: BrokerNames, content: Content, reason: string): Outgoing {
  return {
    exchange: '',
    routingKey: names.parkedQueue,
    ...withHeader(content, PARKED_REASON_HEADER, reason),
  };
}
