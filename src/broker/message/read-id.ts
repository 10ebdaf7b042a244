import { splitNumber } from 'lossless-json';

/** In characters, as Postgres counts them. */
export const MAX_ID_LENGTH = 255;

export const SEND_JSON = 'Send JSON such as {"orderId":"A-1001"}.';

/** The reason goes into a header and a log, so it is short, ASCII, and quotes nothing unchecked. */
export interface Unreadable {
  unreadable: string;
}

/** A JSON number as it was written. As a JavaScript number, an id above 2^53 would become its neighbour. */
export class JsonNumber {
  constructor(readonly text: string) {}
}

/** Digits that survive in a double as every language prints it: PHP keeps 14. */
const FLOAT_DIGITS = 14;

export function readId(value: unknown): { id: string } | Unreadable {
  if (value instanceof JsonNumber) return readNumber(value.text);
  if (typeof value !== 'string')
    return { unreadable: `The id is neither a string nor a number. ${SEND_JSON}` };
  if (value.trim() === '') return { unreadable: `The id is empty. ${SEND_JSON}` };
  if (value.length > 2 * MAX_ID_LENGTH || Array.from(value).length > MAX_ID_LENGTH) {
    return { unreadable: `The id is longer than ${MAX_ID_LENGTH} characters. Send the row's id alone.` };
  }
  // Postgres refuses a NUL, failing the whole batch; a lone surrogate would reach it as another character.
  if (/[\0\p{Surrogate}]/u.test(value)) {
    return { unreadable: 'The id holds a NUL or half of a surrogate pair. Send it as valid text.' };
  }
  return { id: value };
}

function readNumber(text: string): { id: string } | Unreadable {
  if (/^-?\d+$/.test(text)) return readId(text);

  const { sign, digits, exponent } = splitNumber(text);
  const length = exponent + 1;
  if (digits.length > length) return { unreadable: 'The id is not a whole number. Send it as a string.' };
  // With a point, every digit was printed, and is right below 2^53. With an exponent some may have been dropped.
  const isExact =
    /e/i.test(text) && digits.length < length ? length <= FLOAT_DIGITS : Number.isSafeInteger(Number(text));
  if (!isExact) {
    return {
      unreadable: 'The id is a floating-point number that may have been rounded. Send it as a string.',
    };
  }
  return { id: sign + digits.padEnd(length, '0') };
}
