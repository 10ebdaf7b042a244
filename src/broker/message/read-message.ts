import { stringify } from 'lossless-json';
import { bareName } from '../../config/suggest';
import { MAX_IDS } from '../wake-up';
import { isEnvelope, layersOf } from './envelopes';
import { Fields } from './fields';
import { findAtPaths, findInLayers, type Found } from './find-ids';
import { readBody } from './read-body';
import { JsonNumber, type Unreadable } from './read-id';
import { readKey, readOneKey, type RowKey } from './read-key';

export interface MessageFormat {
  /** The `messageId` setting. */
  paths: string[][];
  /** The keys of the rules that a message naming this rule, or none, is for. */
  keysOf(rule: string | undefined): RowKey[];
}

/** An item of a list that is no id. It is parked without the others. */
export interface BadId {
  json: string;
  reason: string;
}

export type ReadMessage =
  { id: string; rule?: string } | { ids: string[]; bad: BadId[]; rule?: string } | Unreadable;

const MAX_CLEAN_BYTES = 400;
/** What our own client sends, and the same with the spaces that Python adds. */
const CLEAN = /^\{"orderId": ?(?:"([!#-[\]-~]{1,255})"|([1-9]\d{0,38}))(?:, ?"rule": ?"([\w.-]{1,100})")?\}$/;
const RULE_NAME = /^[\p{L}\p{N}\p{M}_.-]{1,100}$/u;

const PLAIN_KEY: RowKey = { columns: ['id'], accepts: () => true };
const PLAIN_FORMAT: MessageFormat = { paths: [], keysOf: () => [] };

/** Finds the rows' ids, and the rule if one is named, in a body of any content type. Never throws. */
export function readMessage(bytes: Buffer, format = PLAIN_FORMAT): ReadMessage {
  const clean = bytes.length <= MAX_CLEAN_BYTES ? CLEAN.exec(bytes.toString('latin1')) : null;
  if (clean) {
    const [, text, digits = '', rule] = clean;
    return rule === undefined ? { id: text ?? digits } : { id: text ?? digits, rule };
  }

  const body = readBody(bytes);
  if (!('json' in body)) return body;
  const fields = Fields.of(body.json);
  const layers = fields ? layersOf(fields) : [];
  const named = readRule(layers);
  if ('unreadable' in named) return named;
  const known = format.keysOf(named.rule);
  const keys =
    known.length > 0 ? known.map((key) => ({ ...key, columns: key.columns.map(bareName) })) : [PLAIN_KEY];
  // Rules on one table may know its rows by different columns, and the message may give each.
  const found = keys.flatMap((key) => findIds(body.json, layers, key, format.paths) ?? []);
  if (found.length === 0) return explainNoId(body.json, keys, format.paths);
  const read = readIds(found, keys);
  return 'unreadable' in read ? read : { ...read, ...named };
}

/** An envelope may name the rule, or its payload may. Further in, "rule" is the order's own business. */
function readRule(layers: Fields[]): { rule?: string } | Unreadable {
  for (const fields of layers) {
    const [rule, other] = new Set(fields.values('rule').filter((value) => value !== ''));
    if (typeof rule === 'string' && RULE_NAME.test(rule) && other === undefined) return { rule };
    if (rule !== undefined) {
      return {
        unreadable: 'The "rule" is not the name of one rule. Send a name from the settings file, or none.',
      };
    }
    if (fields.values('orderid').length > 0 || !isEnvelope(fields, [])) break;
  }
  return {};
}

function findIds(json: object, layers: Fields[], key: RowKey, paths: string[][]): Found | undefined {
  const atPath = findAtPaths(json, paths, key);
  if (atPath) return atPath;
  if (Array.isArray(json)) return key.columns.length > 1 ? { one: [json], many: [] } : undefined;
  // With `messageId` set, a plain `id` that it does not list is likely the envelope's.
  return findInLayers(layers, key, paths.length === 0);
}

function readIds(found: Found[], keys: RowKey[]): ReadMessage {
  const ids = new Set<string>();
  for (const { one } of found.filter(({ one }) => one.length > 0)) {
    const read = readOneKey(one, keys);
    if ('unreadable' in read) return read;
    ids.add(read.id);
  }
  const lists = [...new Set(found.flatMap(({ many }) => many))];
  const [id] = ids;
  if (lists.length === 0 && id !== undefined && ids.size === 1) return { id };
  if (!lists.every((list) => Array.isArray(list))) {
    return { unreadable: 'The "orderIds" is not one list. Send JSON such as {"orderIds":["A-1","A-2"]}.' };
  }
  const items: unknown[] = lists.flat(1);
  if (items.length > MAX_IDS) {
    return { unreadable: `The list has ${items.length} ids; the limit is 1,000. Send several messages.` };
  }
  const bad: BadId[] = [];
  for (const item of items) {
    const read = readKey(item, keys);
    if ('id' in read) ids.add(read.id);
    else bad.push({ json: asWritten(item), reason: read.unreadable });
  }
  return { ids: [...ids], bad };
}

function asWritten(value: unknown): string {
  const numbers = {
    test: (item: unknown) => item instanceof JsonNumber,
    stringify: (item: unknown) => (item as JsonNumber).text,
  };
  try {
    return stringify(value, null, undefined, [numbers]) ?? 'null';
  } catch {
    // Nested more deeply than the writer can go.
    return 'null';
  }
}

function explainNoId(json: object, [key = PLAIN_KEY]: RowKey[], paths: string[][]): Unreadable {
  if (paths.length > 0) {
    return {
      unreadable:
        'The JSON has nothing where "messageId" points, and no "orderId". Add its path to "messageId".',
    };
  }
  if (Array.isArray(json)) {
    return {
      unreadable: 'The body is a list. Send {"orderIds":[...]}, or set "messageId" to the path of the id.',
    };
  }
  const wanted =
    key.columns.length > 1 ? 'no field for each column of the key and no "orderId"' : 'no "orderId"';
  return {
    unreadable: `The JSON has ${wanted}, or it is null. An envelope's own id is never used. Send "orderId", or set "messageId" to the id's path.`,
  };
}
