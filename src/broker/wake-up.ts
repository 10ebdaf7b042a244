import type { Options } from 'amqplib';
import { formatDuration } from '../config/duration';
import { traceHeaders, type TraceContext } from '../observe/trace-context';
import type { BrokerNames } from './names';
import type { Outgoing } from './publisher';

export const MAX_BODY_BYTES = 1024 * 1024;
/** In one message's `orderIds`. */
export const MAX_IDS = 1000;
/** Leaves room for the rule's name and the punctuation. */
const MAX_LIST_BYTES = MAX_BODY_BYTES - 2048;

/** An id, or the values of a key of several columns. */
export type Id = string | string[];

/** A message that says "look at this row now". */
export interface WakeUp {
  id: string;
  rule?: string;
}

export interface Content {
  body: Buffer;
  properties: Options.Publish;
}

export function contentOf({ id, rule }: { id: Id; rule?: string }): Content {
  return jsonContent(JSON.stringify({ orderId: id, rule }));
}

/** One wake-up for many rows, whose ids are given as JSON. */
export function listContentOf(items: string[], rule: string | undefined): Content {
  const named = rule === undefined ? '' : `,"rule":${JSON.stringify(rule)}`;
  return jsonContent(`{"orderIds":[${items.join(',')}]${named}}`);
}

/** As few wake-ups as can hold these ids. */
export function* listContentsOf(ids: Id[], rule: string | undefined): Generator<Content> {
  let items: string[] = [];
  let bytes = 0;
  for (const id of ids) {
    const item = JSON.stringify(id);
    const size = Buffer.byteLength(item) + 1;
    if (items.length === MAX_IDS || bytes + size > MAX_LIST_BYTES) {
      yield listContentOf(items, rule);
      [items, bytes] = [[], 0];
    }
    items.push(item);
    bytes += size;
  }
  if (items.length > 0) yield listContentOf(items, rule);
}

export function withTrace(content: Content, trace: TraceContext | undefined): Content {
  if (trace === undefined) return content;
  const headers = { ...(content.properties.headers as object), ...traceHeaders(trace) };
  return { body: content.body, properties: { ...content.properties, headers } };
}

function jsonContent(json: string): Content {
  return { body: Buffer.from(json), properties: { contentType: 'application/json' } };
}

/** A new wake-up, sent through the public exchange as any order service would. */
export function firstHop(names: BrokerNames, content: Content, timeoutMs: number | undefined): Outgoing {
  return { exchange: names.exchange, routingKey: timeoutMs ? formatDuration(timeoutMs) : '', ...content };
}

/**
 * A further hop goes straight to its queue. Through the exchange, a missing binding would hand it back to
 * the close queue at once, and it would spin.
 */
export function nextHop(names: BrokerNames, content: Content, timeoutMs: number): Outgoing {
  return { exchange: '', routingKey: names.waitQueue(timeoutMs), ...content };
}
