import type { Database } from '../../database/database';
import type { Rule } from '../../database/rule/rule';
import type { ListedRow } from '../reports/list-schema';

export interface Listing {
  db: Database;
  rule: Rule;
}

/** Where a source goes on. Its values come back from the reader, so a source checks them. */
export type Position = string[];

/** Gives at most `wanted` rows, in a bounded step. It may give none and yet have more. */
export type RowSource = (
  after: Position | undefined,
  wanted: number,
) => Promise<{ rows: ListedRow[]; next?: Position }>;

export class CursorError extends Error {
  constructor() {
    super('Is not a cursor of this list. Give the "next" of its previous page.');
  }
}

export const BLANK_ROW = {
  dueAt: null,
  firedAt: null,
  data: null,
  postponed: false,
  cause: null,
  reason: null,
  attempts: 0,
  retryAt: null,
  noticedAt: null,
};
