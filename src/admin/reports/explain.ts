import type { Database } from '../../database/database';
import { ruleBehind } from '../../events/late-payments/check-page';
import type { Rule } from '../../database/rule/rule';
import type { Explanation } from './explanation-schema';
import { ruleFailure, type Installation } from './installation';
import { readHistory } from './read-history';
import { readRowFacts, standingOf, unreadableStanding, type RowFacts } from './read-standing';
import { readClock } from './read-status';

interface Look {
  rule: Rule;
  /** The id as this rule's history spells it. */
  rowId: string;
  facts?: RowFacts;
  failure?: string;
}

/** Where an id stands with every rule, and what has happened to it. It only reads: it fires nothing. */
export async function explain(
  { db, settings, rules, unfit }: Installation,
  id: string,
): Promise<Explanation> {
  const looks: Look[] = [];
  for (const rule of rules) {
    const normalized = rule.id.normalize(id);
    if (normalized !== undefined) looks.push(await look(db, rule, normalized));
  }
  // "007" is the row 7 in a table of integers, which has nothing to do with "7" in a table of text.
  const spelling = (rule: string): string =>
    looks.find((look) => look.rule.name === ruleBehind(rule))?.rowId ?? id;
  const entries = await readHistory(db, [id, ...looks.map(({ rowId }) => rowId)]);
  const history = entries.filter(({ rowId, step }) => rowId === spelling(step.rule)).map(({ step }) => step);
  const standings = looks.flatMap(({ rule, facts, failure }) => {
    if (failure !== undefined) return unreadableStanding(rule.name, failure);
    const hasFired = history.some((step) => step.rule === rule.name);
    return facts ? standingOf(rule, facts, hasFired) : [];
  });
  return {
    id,
    order: settings.shop ? await readShopOrder(db, id) : null,
    rules: [...standings, ...unfit.map(({ rule, error }) => unreadableStanding(rule, error))],
    history,
    serverTime: (await readClock(db)).serverTime,
  };
}

async function look(db: Database, rule: Rule, normalizedId: string): Promise<Look> {
  try {
    const facts = await readRowFacts(db, rule, normalizedId);
    return { rule, rowId: facts?.id ?? normalizedId, facts };
  } catch (error) {
    return { rule, rowId: normalizedId, failure: ruleFailure(error) };
  }
}

async function readShopOrder(db: Database, id: string): Promise<Explanation['order']> {
  const items = { select: { sku: true, quantity: true }, orderBy: { line: 'asc' } } as const;
  const order = await db.transaction(({ models }) =>
    models.order.findUnique({ where: { id }, include: { items } }),
  );
  return order && { status: order.status, placedAt: order.createdAt.toISOString(), items: order.items };
}
