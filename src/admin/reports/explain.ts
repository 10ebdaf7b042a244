import type { Database } from '../../database/database';
import { tableLabel, type Rule } from '../../database/rule/rule';
import { ruleBehind } from '../../events/late-payments/check-page';
import { CLOSE_RULE } from '../../presets/shop/rules';
import { readActs } from '../acts/read-acts';
import { closesUnpaid } from './closes-unpaid';
import type { Explanation, Standing, TableEntry } from './explanation-schema';
import { ruleFailure, type Installation } from './installation';
import { readHistory } from './read-history';
import { readRowFacts, type RowFacts } from './read-row-facts';
import { NO_VALUES, readRowValues } from './read-row-values';
import { readClock } from './read-status';
import { standingOf, unreadableStanding } from './standing';
import { storyOf } from './story';

const MAX_ACTS = 100;

interface Look {
  rule: Rule;
  /** The id as this rule's history spells it. */
  rowId: string;
  facts?: RowFacts;
  failure?: string;
}

/** What is known of the id in one table. */
type Known = Pick<TableEntry, 'table' | 'rules' | 'history' | 'acts'>;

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
  // The bundled shop's payments and cancellations are no rules, but concern the rows of one.
  const lookOf = (name: string): Look | undefined =>
    looks.find(
      ({ rule }) => rule.name === (/^shop\.(pay|cancel)$/.test(name) ? CLOSE_RULE : ruleBehind(name)),
    );
  // "007" is the row 7 in a table of integers, which has nothing to do with "7" in a table of text.
  const isOurs = (rule: string, rowId: string | null): boolean => rowId === (lookOf(rule)?.rowId ?? id);
  const spellings = [id, ...looks.map(({ rowId }) => rowId)];
  const history = (await readHistory(db, spellings))
    .filter(({ rowId, step }) => isOurs(step.rule, rowId))
    .map(({ step }) => step);
  const acts = (await readActs(db, MAX_ACTS, spellings))
    .filter((act) => isOurs(act.rule ?? '', act.id))
    .reverse();
  const standings = [
    ...looks.flatMap(({ rule, facts, failure }): Standing[] => {
      if (failure !== undefined) return [unreadableStanding(rule.name, failure)];
      const hasFired = history.some((step) => step.rule === rule.name);
      return facts ? [standingOf(rule, facts, hasFired)] : [];
    }),
    ...unfit.map(({ definition, error }) => unreadableStanding(definition.name, error)),
  ];
  const tableOf = (rule: string | null): string | null => {
    const table = lookOf(rule ?? '')?.rule.table;
    return table
      ? tableLabel(table)
      : (unfit.find(({ definition }) => definition.name === rule)?.definition.table ?? null);
  };
  const order = settings.shop ? await readShopOrder(db, id) : null;
  const tables: TableEntry[] = [];
  for (const table of new Set([...standings, ...history].map(({ rule }) => tableOf(rule)))) {
    const of = <Item extends { rule: string | null }>(items: Item[]) =>
      items.filter(({ rule }) => tableOf(rule) === table);
    const known = { table, rules: of(standings), history: of(history), acts: of(acts) };
    tables.push(
      await tableEntry(
        db,
        known,
        looks.filter(({ rule }) => tableLabel(rule.table) === table),
        order,
      ),
    );
  }
  tables.sort((one, other) => Number(other.story.unpaid) - Number(one.story.unpaid));
  return { id, order, tables, rules: standings, history, serverTime: (await readClock(db)).serverTime };
}

async function look(db: Database, rule: Rule, normalizedId: string): Promise<Look> {
  try {
    const [facts] = await readRowFacts(db, rule, [normalizedId]);
    return { rule, rowId: facts?.id ?? normalizedId, facts };
  } catch (error) {
    return { rule, rowId: normalizedId, failure: ruleFailure(error) };
  }
}

async function tableEntry(
  db: Database,
  known: Known,
  looks: Look[],
  order: Explanation['order'],
): Promise<TableEntry> {
  const standingWith = (rule: string | null) => known.rules.find((standing) => standing.rule === rule);
  // A rule that closes orders tells the story, and of several, the one that applies to this row.
  const rank = ({ rule }: Look): number =>
    4 * Number(closesUnpaid(rule.definition)) +
    2 *
      Number(
        known.history.some((step) => step.rule === rule.name) ||
          (standingWith(rule.name)?.code ?? 'when_false') !== 'when_false',
      ) +
    Number(rule.action.type !== 'notify');
  const [deciding] = looks.toSorted((one, other) => rank(other) - rank(one));
  const rule = deciding?.rule.name ?? known.rules[0]?.rule ?? known.history.at(-1)?.rule ?? null;
  const values = deciding?.facts ? await readRowValues(db, deciding.rule, deciding.rowId) : NO_VALUES;
  const story = storyOf({
    rule,
    unpaid: deciding !== undefined && closesUnpaid(deciding.rule.definition),
    standing: standingWith(rule),
    values,
    history: known.history,
    order: rule === CLOSE_RULE ? order : null,
  });
  return { ...known, story, values: values.named, data: deciding?.facts?.data ?? null };
}

async function readShopOrder(db: Database, id: string): Promise<Explanation['order']> {
  const items = { select: { sku: true, quantity: true }, orderBy: { line: 'asc' } } as const;
  const order = await db.transaction(({ models }) =>
    models.order.findUnique({ where: { id }, include: { items } }),
  );
  return order && { status: order.status, placedAt: order.createdAt.toISOString(), items: order.items };
}
