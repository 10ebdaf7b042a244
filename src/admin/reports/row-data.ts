import { isSafeNumber, parse } from 'lossless-json';
import { isTooLarge } from '../../rules/row-data';
import type { ListedRow } from './list-schema';

/** A rule's `data` as the database wrote it. A number that JSON would round becomes a string. */
export function parseRowData(json: string | null): ListedRow['data'] {
  if (json === null || isTooLarge(json)) return null;
  return parse(json, null, {
    parseNumber: (digits) => (isSafeNumber(digits) ? Number(digits) : digits),
    onDuplicateKey: ({ newValue }) => newValue,
  }) as ListedRow['data'];
}
