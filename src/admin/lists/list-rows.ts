import { z } from 'zod';
import { isPostponement } from '../../database/rule/postponement';
import type { ListedRow, ListState, RowList } from '../reports/list-schema';
import { HOLDS_IN } from '../reports/read-held';
import { readClock } from '../reports/read-status';
import { LATE_MS } from '../reports/verdict';
import { firedRows, paidLateRows } from './fired-rows';
import { dueRows, heldRows } from './open-rows';
import { CursorError, type Listing, type Position, type RowSource } from './source';

export const DEFAULT_LIMIT = 50;
export const MAX_LIMIT = 1000;
const DEFAULT_WITHIN_MS = 3_600_000;
/** A page ends short rather than take longer. */
const MOST_STEPS = 10;

export interface ListRequest {
  state?: ListState;
  dueWithinMs?: number;
  firedWithinMs?: number;
  limit?: number;
  cursor?: string;
}

/** Why these filters cannot go together, if they cannot. */
export function findFilterConflict({ state, dueWithinMs, firedWithinMs }: ListRequest): string | undefined {
  const asked = [
    state,
    dueWithinMs === undefined ? state : 'waiting',
    firedWithinMs === undefined ? state : 'fired',
  ];
  if (new Set(asked.filter(Boolean)).size <= 1) return undefined;
  return 'Ask for one list: the rows that are due within a time, those that fired within one, or those in a state.';
}

/** A page of a rule's rows. It fires nothing and locks nothing. */
export async function listRows(listing: Listing, request: ListRequest): Promise<RowList> {
  const { limit = DEFAULT_LIMIT, cursor } = request;
  const sources = sourcesOf(listing, request);
  const rows: ListedRow[] = [];
  let [index, after] = cursor === undefined ? [0] : readCursor(cursor, sources.length);
  for (let step = 0; step < MOST_STEPS && rows.length < limit; step++) {
    const page = await sources[index]?.(after, limit - rows.length);
    if (!page) break;
    rows.push(...page.rows);
    after = page.next;
    if (!after) index++;
  }
  const next =
    index < sources.length
      ? Buffer.from(JSON.stringify([index, ...(after ?? [])])).toString('base64url')
      : null;
  return { rows, next, serverTime: (await readClock(listing.db)).serverTime };
}

function sourcesOf(listing: Listing, { state, dueWithinMs, firedWithinMs }: ListRequest): RowSource[] {
  const { failed, blocked, skipped } = HOLDS_IN;
  const spared = `(state = 'skipped' AND until IS NULL)`;
  switch (state ?? (firedWithinMs === undefined ? 'waiting' : 'fired')) {
    case 'waiting':
      return [dueRows(listing, -(dueWithinMs ?? DEFAULT_WITHIN_MS), spared)];
    case 'overdue':
      return [dueRows(listing, 0, spared)];
    case 'stuck':
      return [
        heldRows(listing, `(${failed} OR ${blocked})`),
        dueRows(listing, LATE_MS, `(${spared} OR ${failed} OR ${blocked})`),
      ];
    case 'failed':
      return [heldRows(listing, failed)];
    case 'blocked':
      return [heldRows(listing, blocked)];
    case 'skipped':
      return [heldRows(listing, `(${skipped} OR ${spared})`)];
    case 'postponed':
      return [heldRows(listing, isPostponement(listing.rule.dialect, 'ot_hold'))];
    case 'fired':
      return [firedRows(listing, firedWithinMs ?? DEFAULT_WITHIN_MS)];
    case 'paid_after_close':
      return [paidLateRows(listing)];
  }
}

/** Which source the list goes on with, and where. */
function readCursor(cursor: string, sources: number): [number, Position?] {
  const schema = z.tuple(
    [z.int().min(0).lt(sources)],
    z.string().refine((text) => !text.includes('\0')),
  );
  try {
    const [index, ...position] = schema.parse(JSON.parse(Buffer.from(cursor, 'base64url').toString()));
    return [index, position.length > 0 ? position : undefined];
  } catch {
    throw new CursorError();
  }
}
