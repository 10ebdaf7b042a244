import type { Fields } from './fields';
import { JsonNumber } from './read-id';

/** Where frameworks put the application's own message: NestJS, CloudEvents, Laravel, MassTransit, Debezium. */
const PAYLOADS = ['payload', 'after', 'data', 'message'];
/** Where other envelopes put it. These are not read, but their presence makes a plain `id` doubtful. */
const OTHER_PAYLOADS = 'body detail content params args object resource record entity event before'.split(
  ' ',
);
/** Each set is some framework's envelope, whatever else the object holds. */
const SIGNATURES = [
  ['specversion'],
  ['jsonrpc'],
  ['aggregateid'],
  ['detailtype'],
  ['pattern', 'data'],
  ['job', 'data'],
  ['commandname', 'command'],
  ['messagetype', 'message'],
];
/** What envelopes say about their payload. */
const HEADING = /^(event(type|name|id)?|type|kind|name|topic|action|op|source|subject|time(stamp)?|headers)$/;
/** What an order has and an envelope has not. */
const ORDER_FIELD = /status$|^state$|total|amount|price|^(items|lines|customer|customerid|userid)$/;
const ORDER_ID = /^order(ids?|no|sn|number|ref)$/;

const MAX_DEPTH = 5;

/** The message, then what it wraps, and so on inwards. An order may itself have a field called `data`. */
export function layersOf(message: Fields): Fields[] {
  const layers: Fields[] = [];
  let level = [message];
  for (let depth = 0; depth < MAX_DEPTH; depth++) {
    layers.push(...level);
    level = level.flatMap(payloadsOf);
  }
  return layers;
}

/** Whether the object's own `id`, or its field named like one of `columns`, is the message's and not a row's. */
export function isEnvelope(fields: Fields, columns: string[]): boolean {
  if (SIGNATURES.some((names) => names.every((name) => fields.has(name)))) return true;
  const ownNames = ['id', ...columns];
  const own = ownNames.flatMap((name) => fields.values(name)).map(spell);
  const inner = orderIdsWithin(fields, 0).map(spell);
  if (inner.length > 0 && inner.every((id) => own.includes(id))) return false;
  if (fields.child('order')) return true;

  const wrapped = [...PAYLOADS, ...OTHER_PAYLOADS].flatMap((name) => fields.child(name) ?? []);
  const wrapsAnId = wrapped.some((payload) => [...ownNames, 'order'].some((name) => payload.has(name)));
  const isAnnounced =
    fields.child('payload') !== undefined || fields.names.some((name) => HEADING.test(name));
  // An order may have a type, a JSON column, and a payment or a parent with an order id of its own.
  if (own.length > 0 && fields.names.some((name) => ORDER_FIELD.test(name))) return isAnnounced && wrapsAnId;
  if (inner.length > 0 || wrapsAnId) return true;
  return wrapped.length > 0 && (isAnnounced || own.length === 0);
}

/** NestJS and CloudEvents let the payload be the id itself. */
export function barePayloadOf(fields: Fields): unknown[] {
  const isBare = (fields.has('pattern') || fields.has('specversion')) && !fields.child('data');
  return isBare ? fields.values('data') : [];
}

function payloadsOf(fields: Fields): Fields[] {
  const job = fields.has('commandname') && fields.child('command');
  if (job) return [job];
  // A Laravel job that was given the order's model keeps only its class and its id.
  const model = fields.child('order');
  if (model?.has('class') && model.has('relations')) return [model];
  return PAYLOADS.flatMap((name) => fields.child(name) ?? []);
}

function orderIdsWithin(parent: Fields, depth: number): unknown[] {
  return parent.names.flatMap((name) => {
    const child = depth < MAX_DEPTH && parent.child(name);
    if (!child) return [];
    const ids = child.names.filter((key) => ORDER_ID.test(key) || (name === 'order' && key === 'id'));
    return [...ids.flatMap((key) => child.values(key)), ...orderIdsWithin(child, depth + 1)];
  });
}

function spell(value: unknown): unknown {
  return value instanceof JsonNumber ? value.text : value;
}
