import type { Database } from '../../database/database';
import type { Rule } from '../../database/rule/rule';
import { despiteFailedRows } from '../../firing/despite-bad-rows';
import { findLiveHolds, pagesOfHolds } from '../../firing/live-holds';
import { inReport } from './installation';
import { COUNT_LIMIT, HELD_STATES, type RuleStatus } from './status-schema';

const LISTED_ROWS = 5;

/** Holds whose rows no longer wait are read only to be left out, and a report must end. */
const MOST_READ = 100_000;

type State = (typeof HELD_STATES)[number];

type Held = Pick<RuleStatus, State | 'held'>;

/** A question that is being asked again after a failure is still blocked. */
export const HOLDS_IN: Record<State, string> = {
  failed: `state = 'failed'`,
  blocked: `(state IN ('locked', 'unconfirmed') OR (state = 'asking' AND attempts > 0))`,
  skipped: `(state = 'skipped' AND postponed_until IS NULL)`,
};

export const NONE_HELD: Held = { failed: 0, blocked: 0, skipped: 0, held: [] };

/** The holds whose rows still wait to fire or, `unjudged`, those that have not ended, without asking the shop's table. */
export async function readHeld(db: Database, rule: Rule, { unjudged = false } = {}): Promise<Held> {
  const found = { ...NONE_HELD };
  for (const state of HELD_STATES) {
    const ids = await findHolds(db, rule, state, unjudged);
    found[state] = ids.length;
    if (ids.length > 0) found.held = [...found.held, ...(await readEarliest(db, rule, state, ids))];
  }
  return found;
}

async function findHolds(db: Database, rule: Rule, state: State, unjudged: boolean): Promise<string[]> {
  const condition = HOLDS_IN[state] + (unjudged ? ` AND (until IS NULL OR until > ${rule.dialect.now})` : '');
  const live = (page: string[]): Promise<string[]> =>
    despiteFailedRows(rule, (asked) => inReport(db, rule, (tx) => findLiveHolds(tx, asked, page)));
  const ids: string[] = [];
  let read = 0;
  for await (const page of pagesOfHolds(db, rule, condition)) {
    ids.push(...(unjudged ? page : await live(page)));
    read += page.length;
    if (ids.length >= COUNT_LIMIT || read >= MOST_READ) break;
  }
  return ids.slice(0, COUNT_LIMIT);
}

function readEarliest(
  db: Database,
  { name, dialect }: Rule,
  state: State,
  ids: string[],
): Promise<Held['held']> {
  return db.rows(
    `SELECT row_id AS id, '${state}' AS state, reason, ${dialect.number('attempts')} AS attempts FROM ${db.own.holds}
     WHERE rule = $1 AND ${dialect.oneOf('row_id', '$2', 'text')} ORDER BY due_value, row_id LIMIT ${LISTED_ROWS}`,
    name,
    dialect.list(ids),
  );
}
