import { Fields } from './fields';
import { CONFLICT, parseJson } from './read-body';
import { readId, SEND_JSON, type Unreadable } from './read-id';

/** What a message needs to know of a rule's id. */
export interface RowKey {
  /** `readMessage` makes bare names of these before it looks for them. */
  columns: string[];
  /** Whether a row could have this id. */
  accepts(id: string): boolean;
}

const SEVERAL_IDS = { unreadable: `The JSON has several different ids. ${SEND_JSON}` };

/** One row's id, which the message may give under several names. */
export function readOneKey(values: unknown[], keys: RowKey[]): { id: string } | Unreadable {
  const reads = values.map((value) => readKey(value, keys));
  const unreadable = reads.find((read) => 'unreadable' in read);
  if (unreadable) return unreadable;
  const [id, other] = new Set(reads.flatMap((read) => ('id' in read ? read.id : [])));
  return id !== undefined && other === undefined ? { id } : SEVERAL_IDS;
}

/** An id as text. A key of several columns is a JSON array of strings. */
export function readKey(value: unknown, keys: RowKey[]): { id: string } | Unreadable {
  if (value === CONFLICT) return SEVERAL_IDS;
  const wide = keys.filter(({ columns }) => columns.length > 1);
  const parts = wide.length > 0 ? partsOf(value, wide) : undefined;
  if (!parts) {
    return Array.isArray(value)
      ? { unreadable: 'The id is a list, but the key has one column. Send several ids under "orderIds".' }
      : readId(value);
  }
  if (!wide.some(({ columns }) => columns.length === parts.length)) {
    return {
      unreadable: `The id has ${parts.length} values. Send one for each column of the key, in order.`,
    };
  }
  // One column of a key may be empty, as that of a default tenant is.
  const reads = parts.map((part) => (part === '' ? { id: part } : readId(part)));
  const texts = reads.flatMap((read) => ('id' in read ? read.id : []));
  return reads.find((read) => 'unreadable' in read) ?? { id: JSON.stringify(texts) };
}

function partsOf(value: unknown, keys: RowKey[]): unknown[] | undefined {
  const json = typeof value === 'string' && value.startsWith('[') ? parseJson(value) : { value };
  if ('value' in json && Array.isArray(json.value)) return json.value as unknown[];
  const fields = Fields.of(value);
  const key = keys.find(({ columns }) => columns.every((column) => fields?.values(column).length === 1));
  return key?.columns.map((column) => fields?.values(column)[0]);
}
