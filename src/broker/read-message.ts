import { parse } from 'lossless-json';
import { getBOMEncoding } from 'whatwg-encoding';
import { nameBinaryFormat, nameTextFormat } from './message/foreign-formats';
import { JsonNumber, readId, SEND_JSON, type Unreadable } from './message/read-id';

export { MAX_ID_LENGTH } from './message/read-id';

export type ReadMessage = { id: string; rule?: string } | Unreadable;

const MAX_BODY_BYTES = 1024 * 1024;
const MAX_ENCODINGS = 3;
const MAX_CLEAN_BYTES = 400;

/** What our own client sends, and the same with the spaces that Python adds. */
const CLEAN = /^\{"orderId": ?(?:"([!#-[\]-~]{1,255})"|([1-9]\d{0,38}))(?:, ?"rule": ?"([\w.-]{1,100})")?\}$/;
/** An id with no quotes round it. Text with any other punctuation is more likely a broken message. */
const BARE_ID = /^[\p{L}\p{N}\p{M}_.:/@#+|~$-]+={0,2}$/u;
/** What clients print for a variable that held nothing. */
const NOTHING = /^(null|undefined|none|nil|nan|true|false|array)$/i;

/** Finds the row's id, and the rule if one is named, in a body of any content type. Never throws. */
export function readMessage(body: Buffer): ReadMessage {
  const clean = body.length <= MAX_CLEAN_BYTES ? CLEAN.exec(body.toString('latin1')) : null;
  if (clean) {
    const [, text, digits = '', rule] = clean;
    return rule === undefined ? { id: text ?? digits } : { id: text ?? digits, rule };
  }

  if (body.length > MAX_BODY_BYTES) {
    return { unreadable: `The body has ${body.length} bytes; the limit is 1 MiB. ${SEND_JSON}` };
  }
  const format = nameBinaryFormat(body);
  if (format) return { unreadable: `The body is ${format}. ${SEND_JSON}` };
  const text = decode(body);
  if (text === undefined) return { unreadable: `The body is not UTF-8 or UTF-16 text. ${SEND_JSON}` };
  return readText(trimPadding(text), MAX_ENCODINGS);
}

function decode(body: Buffer): string | undefined {
  try {
    return new TextDecoder(getBOMEncoding(body) ?? unmarkedEncoding(body), { fatal: true }).decode(body);
  } catch {
    return undefined;
  }
}

/** A message is not saved by an editor: .NET's `Encoding.Unicode` sends UTF-16 with no byte order mark. */
function unmarkedEncoding([first, second, third, fourth]: Buffer): string {
  if (first && second === 0 && third && fourth === 0) return 'utf-16le';
  return first === 0 && second && third === 0 && fourth ? 'utf-16be' : 'utf-8';
}

/** C clients send the string's terminator, or the whole zeroed buffer. */
function trimPadding(text: string): string {
  let end = text.length;
  while (end > 0 && '\0\n\r\t '.includes(text.charAt(end - 1))) end--;
  return text.slice(0, end).trim();
}

function readText(text: string, encodingsLeft: number): ReadMessage {
  if (text === '') return { unreadable: `The body is empty. ${SEND_JSON}` };
  const format = nameTextFormat(text);
  if (format) return { unreadable: `The body is ${format}. ${SEND_JSON}` };
  if (!/^["{[]/.test(text)) return readBareId(text);

  const json = parseJson(text);
  if ('unreadable' in json) return json;
  const { value } = json;
  if (Array.isArray(value))
    return { unreadable: `The body is a list; a message names one order. ${SEND_JSON}` };
  if (typeof value !== 'string') return readFields(value as object);

  // A client that serializes what is already JSON sends it as one string.
  const isEncodedAgain = /^\s*["{[]/.test(value) && encodingsLeft > 1;
  return isEncodedAgain ? readText(value.trim(), encodingsLeft - 1) : readId(value);
}

function readBareId(text: string): ReadMessage {
  if (NOTHING.test(text)) return { unreadable: `The body is "${text}", not an id. ${SEND_JSON}` };
  // A float as languages print one. Without the dot or the plus, 12e345 is more likely a hexadecimal id.
  if (/^-?[1-9](\d*\.0|\.\d+e\+?\d+|e\+\d+)$/i.test(text)) return readId(new JsonNumber(text));
  const id = /^'([^']*)'$/.exec(text)?.[1] ?? text;
  return BARE_ID.test(id)
    ? readId(id)
    : { unreadable: `The body is neither JSON nor a bare id. ${SEND_JSON}` };
}

/** Stands for the value of a key that the JSON gives twice, differently. */
const CONFLICT = Symbol('conflict');

function parseJson(text: string): { value: unknown } | Unreadable {
  try {
    const parseNumber = (digits: string) => new JsonNumber(digits);
    return { value: parse(text, undefined, { parseNumber, onDuplicateKey: () => CONFLICT }) };
  } catch (error) {
    if ((error as Error).name === 'RangeError')
      return { unreadable: `The JSON is nested too deeply. ${SEND_JSON}` };
    // The parser's own message quotes the body, which does not belong in a header or a log.
    const position = / at position \d+$/.exec((error as Error).message)?.[0] ?? '';
    return { unreadable: `The body is not valid JSON${position}. ${SEND_JSON}` };
  }
}

function readFields(message: object): ReadMessage {
  const fields: [string, unknown][] = Object.entries(message);
  const valuesOf = (name: RegExp) => fields.filter(([key]) => name.test(key)).map(([, value]) => value);

  // Where orderId is present but null, `id` is some other thing's id, such as the event's.
  const orderIds = valuesOf(/^order[_ .-]?id$/i);
  const given = (orderIds.length > 0 ? orderIds : valuesOf(/^id$/i)).filter((value) => value !== null);
  const ids = given.filter((value) => value !== CONFLICT).map(readId);
  const [first] = ids;
  const unreadable = ids.find((id) => 'unreadable' in id);
  if (unreadable) return unreadable;
  if (given.includes(CONFLICT) || new Set(ids.map((read) => 'id' in read && read.id)).size > 1) {
    return { unreadable: `The JSON has several different ids. ${SEND_JSON}` };
  }
  if (!first)
    return { unreadable: `The JSON has no "orderId" at its top level, or it is null. ${SEND_JSON}` };

  const [rule, otherRule] = new Set(valuesOf(/^rule$/i).filter((value) => value !== null && value !== ''));
  if (rule === undefined) return first;
  if (typeof rule !== 'string' || !/^[\p{L}\p{N}\p{M}_.-]{1,100}$/u.test(rule) || otherRule !== undefined) {
    return {
      unreadable: 'The "rule" is not the name of one rule. Send a name from the settings file, or none.',
    };
  }
  return { ...first, rule };
}
