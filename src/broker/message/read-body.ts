import { parse } from 'lossless-json';
import { getBOMEncoding } from 'whatwg-encoding';
import { nameBinaryFormat, nameTextFormat, readJavaNumber } from './foreign-formats';
import { JsonNumber, readId, SEND_JSON, type Unreadable } from './read-id';
import { MAX_BODY_BYTES } from '../wake-up';

/** An id that is the whole body, or a JSON object or array. */
export type Body = { id: string } | { json: object } | Unreadable;

/** Stands for the value of a key that the JSON gives twice, differently. */
export const CONFLICT = Symbol('conflict');

const MAX_ENCODINGS = 3;

/** An id with no quotes round it. Text with any other punctuation is more likely a broken message. */
const BARE_ID = /^[\p{L}\p{N}\p{M}_.:/@#+|~$-]+={0,2}$/u;
/** What clients print for a variable that held nothing. */
const NOTHING = /^(null|undefined|none|nil|nan|true|false|array)$/i;

export function readBody(body: Buffer): Body {
  if (body.length > MAX_BODY_BYTES) {
    return { unreadable: `The body has ${body.length} bytes; the limit is 1 MiB. ${SEND_JSON}` };
  }
  const format = nameBinaryFormat(body);
  if (format) {
    const id = readJavaNumber(body);
    return id === undefined ? { unreadable: `The body is ${format}. ${SEND_JSON}` } : { id };
  }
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

function readText(text: string, encodingsLeft: number): Body {
  if (text === '') return { unreadable: `The body is empty. ${SEND_JSON}` };
  const format = nameTextFormat(text);
  if (format) return { unreadable: `The body is ${format}. ${SEND_JSON}` };
  if (!/^["{[]/.test(text)) return readBareId(text);

  const json = parseJson(text);
  if ('unreadable' in json) return json;
  const { value } = json;
  if (typeof value !== 'string') return { json: value as object };

  // A client that serializes what is already JSON sends it as one string.
  const isEncodedAgain = /^\s*["{[]/.test(value) && encodingsLeft > 1;
  return isEncodedAgain ? readText(value.trim(), encodingsLeft - 1) : readId(value);
}

function readBareId(text: string): Body {
  if (NOTHING.test(text)) return { unreadable: `The body is "${text}", not an id. ${SEND_JSON}` };
  // A float as languages print one. Without the dot or the plus, 12e345 is more likely a hexadecimal id.
  if (/^-?[1-9](\d*\.0|\.\d+e\+?\d+|e\+\d+)$/i.test(text)) return readId(new JsonNumber(text));
  const id = /^'([^']*)'$/.exec(text)?.[1] ?? text;
  return BARE_ID.test(id)
    ? readId(id)
    : { unreadable: `The body is neither JSON nor a bare id. ${SEND_JSON}` };
}

export function parseJson(text: string): { value: unknown } | Unreadable {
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
