import { checkRules } from '../admin/doctor/check-rules';
import { endBackOff } from '../admin/repair/retry-rows';
import { ConfigError } from '../config/error';
import type { TestOptions } from '../config/library-options';
import { POLLER_BATCH } from '../config/tuning';
import type { Database } from '../database/database';
import { openDatabase } from '../database/open';
import { settleCalls } from '../events/calls/settle-calls';
import { endpointOf, sendRows } from '../events/send-rows';
import type { Engine } from '../firing/engine';
import { findDue, type Page } from '../firing/find-due';
import { fire } from '../firing/fire';
import { isPaused } from '../firing/pause';
import { readRowStates, type RowState } from '../firing/row-state';
import { readRulePauses } from '../firing/rule-pauses';
import { ROW_IS_LOCKED } from '../firing/set-aside';
import { describeFinding } from '../rules/finding';
import { isCallRule, type Rule } from '../database/rule/rule';
import { lookAhead } from './look-ahead';
import { readFired } from './read-fired';
import type { FireDueResult } from './result';

const SOURCE = 'sweep';

interface DueRow extends RowState {
  rule: Rule;
}

const keyOf = ({ rule, id }: Pick<DueRow, 'rule' | 'id'>): string => `${rule.name} ${id}`;

export async function fireAhead(options: TestOptions): Promise<FireDueResult> {
  const db = openDatabase(options.databaseUrl, { namespace: options.settings.namespace });
  try {
    const rules = (await prepare(db, options)).map((rule) => lookAhead(rule, options.aheadMs));
    const fired: Pick<DueRow, 'rule' | 'id'>[] = [];
    const observer: Engine['observer'] = {
      fired: (rule, _source, { firings }) => firings.forEach(({ id }) => fired.push({ rule, id })),
      held: () => undefined,
    };
    const engine = { db, webhooks: [], brokerOff: true, observer };
    await settleEarlierCalls(engine, rules);
    const left = await fireAll(engine, rules);
    const firedKeys = new Set(fired.map(keyOf));
    const failed = left
      .filter((row) => !firedKeys.has(keyOf(row)))
      .map(({ rule, id, hold }) => ({ rule: rule.name, id, reason: hold?.reason ?? ROW_IS_LOCKED }));
    return { fired: await readFired(db, fired), failed };
  } finally {
    await db.close();
  }
}

/** The checks of a start, but for the first-day guard: a test's rows may be of any age. */
async function prepare(db: Database, { settings }: TestOptions): Promise<Rule[]> {
  if ((await db.pendingMigrations()).length > 0) await db.migrate();
  if (await isPaused(db))
    throw new ConfigError('Firing is paused in this database. Run "order-timeout resume".');
  const [pausedRule] = (await readRulePauses(db)).keys();
  if (pausedRule !== undefined)
    throw new ConfigError(
      `${pausedRule} is paused in this database. Run "order-timeout resume --rule ${pausedRule}".`,
    );
  const { rules, findings } = await checkRules(db, settings, true);
  const fatal = findings.filter(({ level, subject }) => level === 'fatal' && !subject.endsWith('.since'));
  if (fatal.length > 0) throw new ConfigError(fatal.map(describeFinding).join('\n\n'));
  for (const rule of rules) await endBackOff(db, rule, { ids: [], skipped: false });
  return rules;
}

/**
 * Tries each row once, by deadline across the rules, so that a reminder comes before the close that would prevent
 * it. It looks again afterwards, since one rule can make a row due for another. Resolves to the rows still due.
 */
async function fireAll(engine: Engine, rules: Rule[]): Promise<DueRow[]> {
  const tried = new Set<string>();
  for (;;) {
    const due: DueRow[][] = [];
    for (const rule of rules) due.push(await readDue(engine, rule));
    const untried = due.flat().filter((row) => !tried.has(keyOf(row)));
    if (untried.length === 0) return due.flat();
    untried.sort((a, b) => Number(a.dueAtMs) - Number(b.dueAtMs));
    let ids: string[] = [];
    for (const [index, row] of untried.entries()) {
      tried.add(keyOf(row));
      if (ids.push(row.id) < POLLER_BATCH && untried[index + 1]?.rule === row.rule) continue;
      await fireRows(engine, row.rule, ids);
      ids = [];
    }
  }
}

/** With the rows that were set aside, which a service leaves to its retrier. */
async function readDue(engine: Engine, rule: Rule): Promise<DueRow[]> {
  let ids: string[] = [];
  let page: Page | undefined;
  do {
    page = await findDue(engine, rule, { marginMs: 0, after: page?.next }, SOURCE);
    ids = ids.concat(page.due);
  } while (page.next);
  const holds = await engine.db.transaction(({ models }) =>
    models.hold.findMany({ where: { rule: rule.name } }),
  );
  ids = ids.concat(holds.map(({ rowId }) => rowId));
  if (ids.length === 0) return [];
  const { rows } = await readRowStates(engine, rule, ids, SOURCE);
  const due = [...rows.values()].filter(({ state, hold }) => state === 'due' && hold?.state !== 'skipped');
  return due.map((row) => ({ ...row, rule }));
}

async function fireRows(engine: Engine, rule: Rule, ids: string[]): Promise<void> {
  const endpoint = endpointOf(engine, rule);
  await (endpoint ? sendRows(endpoint, ids, SOURCE) : fire(engine, rule, ids, SOURCE));
}

/** An endpoint may have finished its work since the last call. */
async function settleEarlierCalls(engine: Engine, rules: Rule[]): Promise<void> {
  for (const rule of rules.filter(isCallRule)) {
    const calls = await engine.db.transaction(({ models }) =>
      models.call.findMany({ where: { rule: rule.name } }),
    );
    await settleCalls(
      engine,
      rule,
      calls.map(({ rowId }) => rowId),
    );
  }
}
