import { classify, describeError } from '../../database/errors';
import type { Cursor } from '../../database/firing-values';
import { holdOf, overdue, unmarked, withinLookBack } from '../../database/rule/conditions';
import { postponedUntilMs } from '../../database/rule/postponement';
import type { Rule } from '../../database/rule/rule';
import { idsOf } from '../../database/store-sql';
import { despiteFailedRows, unjudged } from '../../firing/despite-bad-rows';
import { STATEMENT_TIMEOUT_MS } from '../reports/installation';
import type { ListedRow } from '../reports/list-schema';
import { readRowFacts, type RowFacts } from '../reports/read-row-facts';
import { standingOf } from '../reports/standing';
import type { Standing } from '../reports/explanation-schema';
import { BLANK_ROW, CursorError, type Listing, type RowSource } from './source';

/** Some holds outlive their rows' wait, so more are read than are wanted. */
const SPARE_HOLDS = 50;

/** What each standing of a row that waits is called in a list. */
const LISTED_AS: Partial<Record<Standing['code'], Pick<ListedRow, 'state'> & Partial<ListedRow>>> = {
  waiting: { state: 'waiting' },
  postponed: { state: 'waiting', postponed: true },
  exempt: { state: 'skipped', postponed: true },
  skipped: { state: 'skipped', cause: 'skipped' },
  overdue: { state: 'overdue' },
  beyond_look_back: { state: 'overdue' },
  paused: { state: 'paused' },
  failed: { state: 'failed', cause: 'failed' },
  locked: { state: 'blocked', cause: 'locked' },
  calling: { state: 'blocked', cause: 'calling' },
  still_open: { state: 'blocked', cause: 'still_open' },
  asking: { state: 'blocked', cause: 'asking' },
  unconfirmed: { state: 'blocked', cause: 'unconfirmed' },
};

/**
 * The rows that are due at least `marginMs` ago, which may be negative, in the order of the shop's due index.
 * `leftOut` is a condition on their holds.
 */
export function dueRows(listing: Listing, marginMs: number, leftOut: string): RowSource {
  const { db, rule } = listing;
  const { epochMs, now } = rule.dialect;
  const search = (asked: Rule, after: Cursor | undefined, limit: number) => {
    const where = `${overdue(asked, marginMs)} AND ${withinLookBack(asked)} AND ${unmarked(asked)}
      AND ${holdOf(asked, '1', leftOut)} IS NULL AND coalesce(${postponedUntilMs(asked)}, 0) <= ${epochMs(now)} - (${marginMs})`;
    return db.backend.firing.readPage(db, asked, {
      marginMs: 0,
      where,
      limit,
      after,
      statementTimeoutMs: STATEMENT_TIMEOUT_MS,
    });
  };
  return async (after, wanted) => {
    const cursor = after && asCursor(rule, after);
    const { due, next } = await despiteFailedRows(rule, (asked) => search(asked, cursor, wanted))
      .catch((error: unknown) => {
        // A row that has not fallen due has not been set aside, so the shop's SQL can still raise on it.
        if (classify(error) === 'row') return search(unjudged(rule), cursor, wanted);
        throw error;
      })
      .catch((error: unknown) => {
        throw cursor && classify(error) === 'row' ? new CursorError() : error;
      });
    return { rows: await describeRows(listing, due, ({ overdueMs }) => (overdueMs ?? 0) >= marginMs), next };
  };
}

/** The rows whose holds meet the condition, by id. */
export function heldRows(listing: Listing, condition: string): RowSource {
  const { db, rule } = listing;
  return async (after, wanted) => {
    const limit = wanted + SPARE_HOLDS;
    const ids = idsOf(
      await db.rows(
        `SELECT row_id AS id FROM ${db.own.holds} ot_hold
         WHERE rule = $1 AND row_id ${after ? '>' : '>='} $2 AND ${condition} ORDER BY row_id LIMIT ${limit}`,
        rule.name,
        after?.[0] ?? '',
      ),
    );
    const found = await describeRows(listing, ids, ({ hold }) => hold !== null);
    const rows = found.slice(0, wanted);
    const last = found.length > wanted ? rows.at(-1)?.id : ids[limit - 1];
    return { rows, next: last === undefined ? undefined : [last] };
  };
}

function asCursor({ id }: Rule, [position, lastId]: string[]): Cursor {
  if (position === undefined || lastId === undefined || id.normalize(lastId) === undefined)
    throw new CursorError();
  return [position, lastId];
}

/** Those of the rows that still wait, in the same order. One on which the shop's SQL raises hides no other. */
async function describeRows(
  listing: Listing,
  ids: string[],
  keep: (row: RowFacts) => boolean,
): Promise<ListedRow[]> {
  const { db, rule } = listing;
  try {
    const facts = new Map((await readRowFacts(db, rule, ids)).map((row) => [row.id, row]));
    return ids.flatMap((id) => {
      const row = facts.get(id);
      if (!row || !keep(row)) return [];
      const { code, dueAt, failure, postponement } = standingOf(rule, row, false);
      const listed = LISTED_AS[code];
      if (!listed) return [];
      return {
        ...BLANK_ROW,
        id,
        dueAt,
        data: row.data,
        reason: postponement?.reason ?? null,
        ...failure,
        ...listed,
      };
    });
  } catch (error) {
    if (classify(error) !== 'row') throw error;
    const [id = '', another] = ids;
    if (another === undefined)
      return [{ ...BLANK_ROW, id, state: 'failed', cause: 'failed', reason: describeError(error) }];
    const half = Math.ceil(ids.length / 2);
    return [
      ...(await describeRows(listing, ids.slice(0, half), keep)),
      ...(await describeRows(listing, ids.slice(half), keep)),
    ];
  }
}
