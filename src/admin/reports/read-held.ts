import type { Database } from '../../database/database';
import { eligible, holdOf, named, unindexed, unmarked } from '../../database/rule/conditions';
import type { Rule } from '../../database/rule/rule';
import { despiteFailedRows } from '../../firing/despite-bad-rows';
import { queryRule } from './installation';
import { COUNT_LIMIT, HELD_STATES, type RuleStatus } from './status-schema';

const LISTED_ROWS = 5;
const PAGE = 5000;
/** Holds whose rows no longer wait are read only to be left out, and a report must end. */
const MOST_PAGES = 20;

type State = (typeof HELD_STATES)[number];
type Hold = [id: string, dueValue: number];
type Held = Pick<RuleStatus, State | 'held'>;

/** A question that is being asked again after a failure is still blocked. */
const HOLDS_IN: Record<State, string> = {
  failed: `state = 'failed'`,
  blocked: `(state IN ('locked', 'unconfirmed') OR (state = 'asking' AND attempts > 0))`,
  skipped: `state = 'skipped'`,
};

export const NONE_HELD: Held = { failed: 0, blocked: 0, skipped: 0, held: [] };

/** The holds whose rows still wait to fire or, `unjudged`, those that have not ended, without asking the shop's table. */
export async function readHeld(db: Database, rule: Rule, { unjudged = false } = {}): Promise<Held> {
  const found = { ...NONE_HELD };
  for (const state of HELD_STATES) {
    const holds = await findHolds(db, rule, state, unjudged);
    const earliest = holds
      .sort(([, one], [, other]) => one - other)
      .slice(0, LISTED_ROWS)
      .map(([id]) => id);
    found[state] = holds.length;
    found.held = [...found.held, ...(await describeHolds(db, rule, state, earliest))];
  }
  return found;
}

async function findHolds(db: Database, rule: Rule, state: State, unjudged: boolean): Promise<Hold[]> {
  const condition = HOLDS_IN[state] + (unjudged ? ` AND (until IS NULL OR until > ${rule.dialect.now})` : '');
  const holds: Hold[] = [];
  let after: string | undefined;
  for (let pages = 0; pages < MOST_PAGES && holds.length < COUNT_LIMIT; pages++) {
    const page = await readPage(db, rule, condition, after);
    const waiting =
      unjudged || page.length === 0
        ? undefined
        : await readWaiting(
            db,
            rule,
            page.map(([id]) => id),
          );
    holds.push(...page.filter(([id]) => waiting?.has(id) ?? true));
    if (page.length < PAGE) break;
    after = page.at(-1)?.[0];
  }
  return holds.slice(0, COUNT_LIMIT);
}

async function readPage(
  db: Database,
  { name, dialect }: Rule,
  condition: string,
  after?: string,
): Promise<Hold[]> {
  const rows = await db.rows<{ id: string; due: number }>(
    `SELECT row_id AS id, ${dialect.number('due_value')} AS due FROM ${db.own.holds}
     WHERE rule = $1 AND row_id ${after === undefined ? '>=' : '>'} $2 AND ${condition} ORDER BY row_id LIMIT ${PAGE}`,
    name,
    after ?? '',
  );
  return rows.map(({ id, due }) => [id, due]);
}

/** Those of the rows that wait to fire, at the deadline that they were held for. */
async function readWaiting(db: Database, rule: Rule, ids: string[]): Promise<Set<string>> {
  const possible = ids.filter((id) => rule.id.normalize(id) !== undefined);
  const [row] = await despiteFailedRows(rule, (asked) => {
    const waits = `${holdOf(asked, '1')} IS NOT NULL AND ${eligible(asked)} AND ${unmarked(asked)}`;
    return queryRule<{ ids: string }>(
      db,
      rule,
      `SELECT ${rule.dialect.jsonRows([rule.id.textSql])} AS ids FROM ${rule.id.from} WHERE ${named(rule)} AND ${unindexed(waits)}`,
      rule.id.list(possible),
    );
  });
  return new Set((JSON.parse(row?.ids ?? '[]') as string[][]).flat());
}

async function describeHolds(db: Database, rule: Rule, state: State, ids: string[]): Promise<Held['held']> {
  if (ids.length === 0) return [];
  const holds = await db.transaction(({ models }) =>
    models.hold.findMany({
      where: { rule: rule.name, rowId: { in: ids } },
      select: { rowId: true, reason: true, attempts: true },
      orderBy: [{ dueValue: 'asc' }, { rowId: 'asc' }],
    }),
  );
  return holds.map(({ rowId, reason, attempts }) => ({ id: rowId, state, reason, attempts }));
}
